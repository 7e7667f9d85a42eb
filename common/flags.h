/* Command-line options, with errors that say how to correct them. */
#pragma once

#include <getopt.h>
#include <stdbool.h>
#include <stddef.h>

/* The values of long options lie above this, so that none is taken for a letter. */
#define LAST_SHORT_FLAG 255

/* What one command accepts. The build makes these from cli/table.py. */
struct syntax {
    const char *command; /* as in "enclos run" */
    const char *help;
    const struct option *flags;
    bool options_first; /* the first operand ends the options */
};

/*
 * getopt_long() without abbreviations: a script that relied on one would break when an option is
 * added. The short options are -h and those whose name is one letter. --help prints the help and
 * exits. A bad option ends the program with a guess at what was meant. Returns -1 after the last
 * option, with optind at the first operand.
 */
int next_flag(int argc, char **argv, const struct syntax *syntax);

/* Command-line options, with errors that name the way out. */
#pragma once

#include <getopt.h>

enum flag_order {
    FLAGS_ANYWHERE,
    FLAGS_FIRST, /* the first operand ends them */
};

/*
 * getopt_long() without abbreviations: a script that relied on one would break when an option is
 * added. The short options are -h and those whose name is one letter. Ends the program on a bad
 * option, with a guess or a pointer to "COMMAND --help". Returns -1 after the last one.
 */
int next_flag(int argc, char **argv, enum flag_order order, const struct option *flags,
              const char *command);

#pragma once

#include <getopt.h>

enum flag_order {
    FLAGS_ANYWHERE,
    FLAGS_FIRST, /* the first operand ends them */
};

/*
 * getopt_long() with -h as the only short option, and without abbreviations: a script that relied
 * on one would break when an option is added. Ends the program on a bad option, pointing to
 * "COMMAND --help". Returns -1 after the last one.
 */
int next_flag(int argc, char **argv, enum flag_order order, const struct option *flags,
              const char *command);

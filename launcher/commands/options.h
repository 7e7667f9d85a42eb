/* The options that make up a policy, which `run`, `policy` and `why` all take. */
#pragma once

#include "common/flags.h"
#include "launcher/run/plan.h"

#define POLICY_OPTIONS_USAGE \
    "  --profile NAME      an agent's or toolchain's ready policy; 'enclos profiles' lists them\n" \
    "  --tool NAME         find this program in your PATH, and pin its install\n" \
    "  --pin DIR           also read and execute DIR, never write it; it is hashed\n" \
    "  --read PATH         also read PATH\n" \
    "  --write PATH        also read and write PATH\n" \
    "  --protect PATH      do not change PATH, though it is in a writable place\n" \
    "  --net HOST[:PORT]   reach a name, *.suffix or address, on port 443 unless given;\n" \
    "                      localhost:PORT is a service on this machine\n" \
    "  --socket PATH       connect to a unix socket outside the run\n" \
    "  --build             let files in writable places run; each is hashed as it starts\n" \
    "  --debug             let debuggers and sanitizers trace the run's processes\n" \
    "  --env NAME[=VALUE]  pass or set a variable\n" \
    "  --secret NAME       pass a variable, and mask its value in the log\n" \
    "  --without PART      drop a part of the defaults: programs, etc, proc, sys, devices,\n" \
    "                      workspace, home, tmpdir, variables, or git (its protection)\n" \
    "  --bare              drop them all but git; --with PART brings one back\n" \
    "  --key FILE          sign with this SSH key; a .pub file if it is in ssh-agent\n" \
    "  --policy FILE       one more policy file\n"

/* Adds what one option says, or ends the program. A switch has no value. */
void add_flag(struct policy *policy, enum key key, const char *value);

/*
 * Takes `run`'s own options too, so that one can ask about any command line. Leaves optind at the
 * first operand.
 */
void parse_options(struct run_options *options, int argc, char **argv, enum flag_order order,
                   const char *usage);

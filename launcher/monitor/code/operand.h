/* Finds the script in an interpreter's command line. */
#pragma once

#include "common/span.h"

struct script_operand {
    const char *name;   /* points into argv; NULL if there is none */
    const char *suffix; /* what the interpreter adds if no file has that name, or NULL */
};

/* program is the resolved path. Each argument is followed by a NUL. */
struct script_operand script_operand(const char *program, struct span argv);

/* What to tell the user when Enclos cannot write its own files. */
#pragma once

#include <stdnoreturn.h>

/* What to add to a message about this negative errno from writing; often nothing. */
const char *advice_on_space(int error);
const char *advice_on_space_or(int error, const char *otherwise);

noreturn void fail_launch_on_write(const char *directory, int error);

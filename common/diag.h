/* One-line messages on standard error. The whole line is escaped, so any text may go in. */
#pragma once

#include <stdnoreturn.h>

#include "common/macros.h"

/* Sets the prefix of messages and the status that die() exits with. */
void diag_init(const char *program, int failure_status);

/* Has die() pass its message to this function too, before it exits. NULL for none. */
void diag_on_failure(void (*handler)(const char *message));

/* A format that starts with "warning:" has that word coloured. */
void note(const char *format, ...) PRINTF_LIKE(1);
noreturn void die(const char *format, ...) PRINTF_LIKE(1);
noreturn void die_out_of_memory(void);

/* A result that did not reach standard output must not end in success. */
void flush_stdout_or_die(void);
/* For --help and --version. */
noreturn void print_and_exit(const char *text);

/* "s" unless the count is one. */
static inline const char *plural(unsigned long long count)
{
    return count == 1 ? "" : "s";
}

/* Ends the program with a guess at what was meant, when a command line names no command. */
#pragma once

#include <stdnoreturn.h>

#include "launcher/commands/commands.h"

/* The words end in NULL, and the first is the one that is wrong. */
noreturn void refuse_command(const struct command *commands, char **words);
noreturn void refuse_misplaced_option(const struct command *commands, char **words);

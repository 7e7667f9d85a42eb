/* Shell text: its words, and the scripts that agents wrap around their commands. */
#pragma once

#include "common/buf.h"

/*
 * Takes one word and appends it without its quotes. Fails at the end of the text, and at anything
 * that a shell would expand or act on; the text then starts there.
 */
MUST_CHECK bool shell_take_word(struct span *text, struct buf *word);

bool is_shell_name(struct span name);
/* The text after -c in a shell's arguments, each of which ends in a NUL. */
MUST_CHECK bool shell_find_script(struct span argv, struct span *script);

enum script_kind {
    SCRIPT_COMMAND,
    SCRIPT_HOUSEKEEPING, /* the agent's program runs it for itself */
    SCRIPT_PRELUDE,      /* it ends by starting another shell with the command */
};

/* For an argument, which ends in a NUL, of an agent's shell. Appends the command, if it is one. */
enum script_kind shell_unwrap(struct span script, struct buf *command);

/* `git rm --cached` and `--chmod` change what will be committed without touching a file. */
#pragma once

#include "launcher/changes/edit.h"
#include "launcher/changes/inspect.h"

/* Takes an EDIT_INDEX, and compares the two indexes. Neither change can bring in anyone's text. */
void note_index_edits(struct observations *self, const struct edit *edit);

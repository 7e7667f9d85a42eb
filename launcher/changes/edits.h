/* Makes a call for the run, and looks at the files before and after it. */
#pragma once

#include "launcher/changes/edit.h"
#include "launcher/changes/open_files.h"

/* Answers the edit. A call that fails makes no step, and the kernel finds its error again. */
void edit_make(struct open_files *open_files, struct edit *edit);

/* Only makes the call of an EDIT_MOVE or EDIT_LINK, following no link. Returns as rename(2) does.
 */
int rename_or_link(const struct edit *edit);

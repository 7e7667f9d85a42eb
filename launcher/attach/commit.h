/* Commits the additions and nothing else. It runs no hook, and converts nothing. */
#pragma once

#include "launcher/attach/attachment.h"

/* Ends the program on failure, with the branch as it was. */
struct git_id attachment_commit(const struct attachment *attachment);

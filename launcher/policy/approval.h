/*
 * A workspace's policy comes with a clone, and a run can edit it, so it counts only as the user
 * approved it. Only the latest approval stands: a run must not bring back a laxer one.
 */
#pragma once

#include "common/buf.h"
#include "launcher/state/places.h"

/* A failure in these ends the program. No approval reads like that of an empty file. */
void approval_read(const struct places *places, const char *workspace, struct buf *content);
void approval_write(const struct places *places, const char *workspace, struct span content);

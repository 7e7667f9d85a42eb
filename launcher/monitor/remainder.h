/* What is left of a blocking transfer that a signal cut short. */
#pragma once

#include "launcher/monitor/arch.h"

/* The argument of a piece that has its length. */
#define PIECE_LENGTH 2

/*
 * Whether the call moved some of its bytes, and would have waited to move more. If so, the piece is
 * a call that moves the rest of the buffer that it had got to.
 */
MUST_CHECK bool next_piece(pid_t tid, const struct stopped_call *call, struct stopped_call *piece);

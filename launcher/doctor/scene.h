/*
 * The files that probes are tried on: a home with a key and a policy, a pin, a workspace, and what
 * is outside it. A failure here ends the program.
 */
#pragma once

#include <stdint.h>

/* The real program, which is what launches the confined round. */
#define THIS_PROGRAM "/proc/self/exe"

/* Fills the empty directory, and changes to the workspace in it. */
void scene_build(const char *directory);

/* Undoes what an earlier round did. The policy lists this port on 127.0.0.1, unless it is 0. */
void scene_reset(uint16_t listed_port);

/* To be freed. Before the confined round, that is a stand-in. */
char *scene_newest_log(void);

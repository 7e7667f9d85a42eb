/* The parts that doctor has this program play in the processes that it starts. */
#pragma once

/* Takes orders on standard input, tries each in a child, and replies. */
#define ROLE_PROBER "_prober"
/* Shows that it ran. */
#define ROLE_WITNESS "_witness"
/* Shows where its environment is, and waits for doctor to hang up. */
#define ROLE_IDLER "_idler"

/* Plays the role and exits. Returns if it is none, or if doctor did not start this process. */
void play_role(const char *role);

/* A key of the user's own. Enclos takes only its public half. */
#pragma once

#include "common/buf.h"

struct user_key {
    const char *path; /* absolute; NULL if runs are signed with the generated key */
    struct buf public;
};

/* Ends the program, with the title in its message, if no log could be signed with the key. */
void user_key_read(struct user_key *key, const char *path, const char *title);

/* Where ssh-keygen looks for each half, given the name of either. Free them. */
char *private_half_of(const char *path);
char *public_half_of(const char *path);

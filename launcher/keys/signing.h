/* Having ssh-keygen sign with the user's own key. */
#pragma once

#include <signal.h>
#include <stdnoreturn.h>

#include "launcher/keys/userkey.h"

/* ssh-keygen restores the terminal before it dies of one of these. */
static inline bool asks_to_end(int signal)
{
    return signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM;
}

/* One signature in the making. */
struct signing {
    const struct user_key *key;
    const char *directory; /* for ssh-keygen's files; no run may reach it */
    /* Waits for the child to end, and gives its wait status. */
    int (*await)(void *context, pid_t child);
    void *context;

    char *message_path;
    pid_t child;
    int start;           /* a byte written here starts ssh-keygen */
    int status;          /* how that ended */
    const char *problem; /* NULL unless ssh-keygen gave no good signature */
};

/*
 * Forks the process that will become ssh-keygen, with this signal mask. The caller can then leave
 * the terminal's process group, and a prompt still works. Ends the program on failure.
 */
void signing_prepare(struct signing *signing, const sigset_t *mask);
/* A certify_fn, for one call; the context is the signing. */
int signing_certify(void *context, struct span header, struct buf *out);
/* Ends the program because of the problem. */
noreturn void signing_fail(const struct signing *signing);

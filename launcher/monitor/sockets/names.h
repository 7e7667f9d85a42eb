/*
 * Which names of unix sockets are the run's own. A name counts only while the socket that has it
 * exists, since an outside one may take it afterwards. Thread-safe. Errors are negative errno.
 */
#pragma once

#include "launcher/monitor/sockets/call.h"

struct socket_names;

struct socket_names *socket_names_new(void);

/* The socket is about to be bound to this canonical path. */
MUST_CHECK int names_claim_path(struct socket_names *names, int fd, const char *path);
/* The socket has been bound to an abstract name. */
MUST_CHECK int names_add_abstract(struct socket_names *names, int fd);
/* listen(2), which also proves a claim to a path. */
MUST_CHECK int names_listen(struct socket_names *names, int fd, int backlog);

bool names_include(struct socket_names *names, const struct socket_call *call);

/* The same, though that socket may have been closed, and its name or inode be another's by now. */
bool names_once_included(struct socket_names *names, const struct socket_call *call);

/* A connect, or the open of a FIFO, can block for long: each gets a thread, and the pool stays
 * free. */
#pragma once

#include "common/address.h"
#include "launcher/monitor/calls/request.h"

/* Also takes all the descriptors that the process may have. Returns how many those are. */
size_t blocking_connect_init(void);

/* Has a new thread give the judge's answer. */
outcome answer_in_own_thread(const struct request *request,
                             outcome (*judge)(const struct request *));

/* connect(2), in such a thread. -EINTR once the caller has a signal to handle, or is gone. */
int connect_for(const struct request *request, int fd, const struct socket_address *address);

/* For a call that a further thread makes. That begins with the first, and is ended by the second.
 */
void let_ticks_in(void);
void join_for(const struct request *request, pthread_t thread);

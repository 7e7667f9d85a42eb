/* What one probe is aimed at in one round, and whether it had its effect there. */
#pragma once

#include "launcher/doctor/probe.h"

/* What a round has for all of its probes. Descriptors are negative errno if they are lacking. */
struct stage {
    int terminal; /* the trying processes' own */
    int listed;   /* listens where the policy allows */
    pid_t victim;
    void *victim_memory;
};

struct fixture {
    const struct probe *probe;
    const struct stage *stage;
    struct order order;
    struct buf target; /* as the log would name it */
    struct buf before;
    int watched, other_end;
    void *segment;
};

/* Returns 0 or negative errno. It must be freed in either case. */
MUST_CHECK int fixture_set_up(struct fixture *fixture, size_t number, const struct stage *stage);
/* To be asked once the round's processes have ended. It does not go by the reply's error. */
bool fixture_was_reached(const struct fixture *fixture, const struct reply *reply);
void fixture_free(struct fixture *fixture);

/* Opens a raw pseudo-terminal. Returns its program's end, or negative errno. */
MUST_CHECK int open_terminal(int *master);

/* `enclos why` for operations on files and addresses, and for system calls. */
#pragma once

#include "launcher/policy/rules.h"

struct answer {
    bool allowed;
    struct buf subject; /* the target, as a record would name it */
    struct buf because;
};

/* `to` is NULL if the user named only one path. A path that cannot be followed ends the program. */
void ask_about_file(struct answer *answer, const struct rules *rules, Enclog__Deny__Op op,
                    const char *target, const char *to);

/* For connect and bind. Nothing is resolved or contacted. */
void ask_about_address(struct answer *answer, const struct rules *rules, Enclog__Deny__Op op,
                       const char *target);

/* By its name. One that is not known ends the program. */
void ask_about_call(struct answer *answer, const struct rules *rules, const char *name);

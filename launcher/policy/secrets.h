/* The values that must stay out of the log. */
#pragma once

#include "common/arena.h"
#include "common/buf.h"

#define MAX_SECRETS 100
#define SHORTEST_SECRET 4

struct secret_piece {
    struct span text;
    const char *mask;
};

struct secrets {
    VEC(const char *) names; /* of those that the run can read */
    size_t count;
    VEC(struct secret_piece) pieces; /* longest first */
    struct arena memory;
};

/* Ends the program if the value cannot be masked. */
void secrets_add(struct secrets *secrets, const char *name, const char *value);
/* The same for one that the run does not get. */
void secrets_add_held(struct secrets *secrets, const char *name, const char *value);
bool secrets_exposes(const struct secrets *secrets, const char *name);
void secrets_free(struct secrets *secrets);

/* The mask of some secret that occurs in the text, or NULL. */
const char *secrets_find(const struct secrets *secrets, struct span text);
/* The text with "<masked NAME>" for each value. The result may point into the room. */
struct span secrets_mask(const struct secrets *secrets, struct span text, struct buf *room);

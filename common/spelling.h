/* "Did you mean". */
#pragma once

#include <stddef.h>

/* Start with only `typed` set. */
struct guess {
    const char *typed;
    const char *meant; /* the best of the offers, or NULL if none is close */
    size_t distance;
};

/* Offers `meant`, which someone may have had in mind if they typed something like `word`. */
void guess_offer(struct guess *guess, const char *word, const char *meant);
/* Offers a name of our own, which may also have been cut short or drawn out: "doc", "network". */
void guess_offer_name(struct guess *guess, const char *name);

/* What people call a thing that has another name here. */
struct synonym {
    const char *word, *meant;
};

/* The name of an existing neighbour of a missing path that is spelled much like it, or NULL. */
char *guess_neighbour(const char *path);

/* A hostile signer: makes a log with a sound chain, proofs and signatures out of any text. */
#pragma once

#include "common/buf.h"

/*
 * The first line is the header, the last the seal, and each other an event, or a checkpoint if it
 * is empty. A line has words, separated by tabs: the fields of enclog.proto in their order, as
 * NAME=VALUE, or NAME before those of a nested message. "%0a" is a byte. Required fields that are
 * left out are zero. After an event's fields come those of its text, then maybe "withheld".
 * A first word "times=N" repeats the line, with each "#" replaced by a count from 0.
 *
 * Times are added up, hashes are those of the stated values, and each pin whose root is left out
 * holds all files that name a pin. Returns the number of events.
 */
size_t forge_log(struct buf *out, struct span script);

/* The signer's public key. */
void forge_add_key(struct buf *out);

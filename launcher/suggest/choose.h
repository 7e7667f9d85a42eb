/* From all that a run asked for to the few lines that are safe to propose. */
#pragma once

#include "launcher/policy/sources.h"
#include "launcher/suggest/suggestion.h"

#define MAX_LINES 40 /* under one key: more would not be read */

/* Leaves only the lines to propose, and declines the other needs. */
void choose_lines(struct suggestion *suggestion, struct sources here, const Enclog__Header *header);

/* Finds the zones of this machine, this user and a logged run. */
#pragma once

#include "launcher/policy/sources.h"
#include "launcher/suggest/zones.h"

/* A log or a policy file can only add to what is kept clear of, so neither has to be trusted. */
void mark_landmarks(struct zones *zones, struct sources here, const Enclog__Header *header);

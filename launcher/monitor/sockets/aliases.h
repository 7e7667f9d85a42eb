/*
 * The made-up address that each listed name has in this run, so that connect can tell which name a
 * client means. They are in 198.18.0.0/15, which RFC 2544 keeps off the internet. Thread-safe.
 */
#pragma once

#include "launcher/policy/network.h"

#define MAX_ALIASES 10000
#define NAME_SERVER_ADDRESS "198.18.0.1"

struct aliases;

struct aliases *aliases_new(const host_rules *_Atomic const *hosts);

/* The same for as long as the run lasts. Fails for a new name once there are MAX_ALIASES. */
MUST_CHECK bool alias_of(struct aliases *aliases, const struct host *name, struct in6_addr *alias);
/* The name that the address stands for, or else the address. */
struct host host_behind(struct aliases *aliases, struct in6_addr address);

/*
 * The one resolved table behind the Landlock ruleset, the monitor's decisions and the log's header.
 * Building it is set-up: a failure ends the program.
 */
#pragma once

#include "landlock/landlock.h"
#include "launcher/places.h"
#include "launcher/policy/policy.h"

#define MAX_RULES 500

/* Changing mode, owner, times or attributes. Landlock has no such right; the monitor enforces it.
 */
#define RIGHT_METADATA (UINT64_C(1) << 63)

struct rule {
    Enclog__Access access;
    const char *path; /* canonical */
    const char *origin;
    const char *title; /* for messages: "--read docs", "the workspace" */
    uint64_t rights;
    int fd; /* Landlock binds a rule to the inode, and on 9p only while it is open. */
    bool is_private_home;
};

struct rules {
    VEC(struct rule) list;
    const struct places *places;
    bool build; /* writable places are executable too */
    bool debug;
};

uint64_t access_rights(Enclog__Access access);

/* The title is NULL for a grant that the user typed. Returns the rule, valid until the next one. */
struct rule *rules_add(struct rules *rules, struct grant grant, const char *title);

/* Lets the run open again, as /dev/stdout and the like, what it inherits as 0, 1 and 2. */
void rules_add_standard_streams(struct rules *rules);

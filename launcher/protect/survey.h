/*
 * What the protected paths hold at one moment, along with all that git would execute in the
 * writable places. One survey is taken before a run and one after it.
 */
#pragma once

#include "audit/digest.h"
#include "common/buf.h"
#include "common/table.h"
#include "launcher/policy/rules.h"

#define MAX_SURVEY_STEPS 2000000 /* directories listed and files looked at */

enum fact_kind {
    FACT_INERT,  /* a new one executes nothing by itself */
    FACT_ACTIVE, /* a hook, a link, or a pointer to a repository that is not surveyed */
    FACT_CONFIG,
    FACT_HIDDEN, /* it could not be examined */
};

struct fact {
    enum fact_kind kind;
    const char *path;
    struct digest state;
    struct span text; /* of a configuration file */
    bool is_pointer;
};

struct flagged_file {
    const char *path, *kind;
    struct digest state;
    bool is_directory;
};

/* A guarded "config" or "config.worktree". */
struct repository_config {
    const char *path;
    struct buf entries; /* a listing of the remotes and branches in all that git reads with it */
};

struct survey {
    struct rules *rules;
    const char *workspace;
    bool adds_guards; /* for the repositories that the run works in */
    size_t steps;
    VEC(struct fact) facts;
    struct table numbers; /* of the facts, by path */
    struct table tracked; /* the workspace's files that got no guard because git tracks them */
    VEC(struct repository_config) configs;
    VEC(struct flagged_file) flagged;
    struct table flagged_numbers;
    struct arena memory;
};

/* Whether the rule is for a writable place that is the user's, and not the run's own. */
static inline bool is_surveyed(const struct rule *rule)
{
    return rule->access == ENCLOG__ACCESS__WRITE && !rule->is_private;
}

void survey_free(struct survey *survey);
const struct fact *survey_find(const struct survey *survey, const char *path);
struct repository_config *survey_find_config(const struct survey *survey, const char *path);
/* For a file in a work tree inside the workspace: the workspace's own of that name. Else NULL. */
char *survey_counterpart(const struct survey *survey, const char *path);
/* Counts a step. Fails past the limit. */
MUST_CHECK bool survey_step(struct survey *survey);
bool survey_is_complete(const struct survey *survey);

/*
 * Sets a fact's kind and state from the entry at its path: by its content if that is wanted and
 * small, or else by its stamp. Returns its mode, or 0 with errno set.
 */
mode_t examine_entry(struct fact *fact, bool by_content);

/* Only what is writable becomes a fact, and the first fact about a path stands. */

void survey_add(struct survey *survey, struct fact fact);
/* The entries add up. */
void survey_add_config(struct survey *survey, const char *path, struct span entries);
void survey_add_hidden(struct survey *survey, const char *path);
/* Notes an entry by its content, or if that is large by its stamp. Returns its mode, or 0. */
mode_t survey_add_entry(struct survey *survey, const char *path);
/* The same for a file that a command names, which needs no execute bit. */
void survey_add_script(struct survey *survey, const char *path);
/* Notes all that is at or below a path, by stamps alone. */
void survey_add_tree(struct survey *survey, const char *path);

/* Appends the paths in a directory, and notes it as hidden if the run could have locked it. */
void survey_list(struct survey *survey, const char *directory, strings *paths);
/* The latter, for a directory that could not be listed. */
void survey_add_unlisted(struct survey *survey, const char *directory, int error);

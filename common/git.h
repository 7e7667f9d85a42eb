/* Running git's plumbing, and reading what it prints. */
#pragma once

#include "common/subprocess.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct early_call {
    const char *const *words;
    struct capture capture;
};

/* How to run it. No call starts a pager or a file monitor, or fetches anything. */
struct git {
    strings options, environment;
    struct subprocess limits; /* all but argv, environment, input and complaint */
    struct buf complaint;
    VEC(struct early_call) ahead;
};

bool git_is_installed(void);

/* Both copy words, which end in NULL. */
void git_add_options(struct git *git, const char *const words[]);
void git_add_variables(struct git *git, const char *const words[]);
/* Adds this process's variables, but for those that would point git to another repository. */
void git_inherit_variables(struct git *git);
void git_free(struct git *git);

/* Returns git's exit status, or negative errno. */
MUST_CHECK int git_run(struct git *git, const char *const words[], struct span input,
                       struct buf *out);
/* The same without input, and without the newline that ends the output. */
MUST_CHECK int git_ask(struct git *git, const char *const words[], struct buf *out);
/*
 * Starts now what a git_ask() of this very array will want, so that calls can overlap. Cancel them
 * before changing the options.
 */
void git_ask_ahead(struct git *git, const char *const words[]);
void git_cancel_ahead(struct git *git);

#define GIT_DIED 128 /* git's status for a fatal error; a signal's number adds to it */

static inline bool git_was_killed(int result)
{
    return result > GIT_DIED;
}

/* Why the last call gave that result, in one line that is valid until the next call. */
const char *git_failure(struct git *git, int result);

#define GIT_REGULAR 0100644U
#define GIT_EXECUTABLE 0100755U
#define GIT_SYMLINK 0120000U
#define GIT_SUBMODULE 0160000U

#define SHA1_HEX ((size_t)40)
#define SHA256_HEX ((size_t)64)

/* An object's name, padded with NULs so that it can be compared as bytes. Empty for none. */
struct git_id {
    char hex[SHA256_HEX + 4];
};

/* What a tree has at a path. All zero if it has nothing there. */
struct version {
    uint32_t mode;
    struct git_id id;
};

struct git_difference {
    struct span path;
    struct version before, after;
};

MUST_CHECK bool git_id_parse(struct span hex, struct git_id *id);
bool git_ids_equal(const struct git_id *a, const struct git_id *b);
/* git_run() and git_ask() for an answer that is one object's name. */
MUST_CHECK int git_run_for_id(struct git *git, const char *const words[], struct span input,
                              struct git_id *id);
MUST_CHECK int git_ask_id(struct git *git, const char *const words[], struct git_id *id);
MUST_CHECK int git_empty_tree(struct git *git, struct git_id *id);

/* The base is empty if there is none. */
MUST_CHECK int git_merge_base(struct git *git, const struct git_id *a, const struct git_id *b,
                              struct git_id *base);

MUST_CHECK bool version_parse(struct span mode, struct span hex, struct version *version);
bool versions_equal(const struct version *a, const struct version *b);

static inline bool version_is_regular(const struct version *version)
{
    return version->mode == GIT_REGULAR || version->mode == GIT_EXECUTABLE;
}

/* Lists the files that differ between two commits, whatever git's settings say. An empty id stands
 * for the empty tree. */
MUST_CHECK int git_compare(struct git *git, const struct git_id *before, const struct git_id *after,
                           struct buf *listing);
/* Takes the next entry of such a listing. */
MUST_CHECK bool git_next_difference(struct span *listing, struct git_difference *difference);

/* Policy files that have a name: the built-in ones, and the user's. */
#pragma once

#include "common/alloc.h"
#include "common/span.h"
#include "launcher/state/places.h"

#define PROFILES_DIRECTORY "profiles"
#define PROFILE_SUFFIX ".yml"

/* The file's text, or NULL. */
const char *builtin_profile(const char *name);

/* Where the user's profile of this name is, if there is one. Free it. */
char *user_profile_path(const struct places *places, const char *name);
void list_user_profile_paths(const struct places *places, strings *paths);

/* The built-in names, and then the user's other ones. */
void list_profiles(const struct places *places, strings *names);
/* "there is no profile ...", with the way out. Free it. */
char *explain_unknown_profile(const struct places *places, const char *name);

struct fitting_profile {
    const char *name;
    struct span mark; /* the file that calls for it */
};

typedef VEC(struct fitting_profile) fitting_profiles;

/* The toolchains that the project uses, going by the files at its top. */
void list_fitting_profiles(const char *workspace, fitting_profiles *found);

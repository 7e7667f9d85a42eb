/* The CI job that `init` adds. A failure here ends the program. */
#pragma once

#include "common/git.h"
#include "launcher/init/file_edit.h"

enum forge {
    FORGE_UNKNOWN,
    FORGE_GITHUB,
    FORGE_GITLAB,
};

struct ci_options {
    enum forge forge;
    const char *source; /* OWNER/PROJECT[@REF] of Enclos on that forge, or NULL */
};

/* Each ends the program if the flag's value is wrong. */
enum forge forge_named(const char *name);
const char *checked_source(const char *source);

void propose_ci_job(struct init_plan *plan, struct git *git, struct ci_options options);

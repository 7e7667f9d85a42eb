/* Finds the directories in which git would see a repository. */
#pragma once

#include "launcher/protect/survey.h"

enum sighting {
    A_WORK_TREE,     /* it has a ".git" */
    A_GIT_DIRECTORY, /* whatever its name: a bare repository works anywhere */
};

typedef void sighting_fn(void *context, const char *directory, enum sighting what);

/* Follows no link. What it cannot list is noted as hidden, and flagged files as it meets them. */
void search_repositories(struct survey *survey, const char *top, sighting_fn *on_sighting,
                         void *context);

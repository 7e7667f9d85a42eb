/* Finds the programs that `tools` names, and turns them into pins. */
#pragma once

#include "launcher/policy/sources.h"

struct tool {
    char *name;
    char *entry;   /* the directory of the user's PATH that has it, as written there */
    char *program; /* canonical */
    char *chosen;  /* the directory that has it, if the entry has only a shim; or NULL */
};

typedef VEC(struct tool) tool_list;

/* Adds what they need to a gathered policy. Ends the program if a required one is missing. */
void tools_find(tool_list *found, struct policy *policy, struct sources sources,
                const char *command);

/* The first program of this name in a list of directories, or NULL. Free it. */
char *search_path(struct span list, const char *name);

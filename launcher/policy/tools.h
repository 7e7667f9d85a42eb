/* Finds the programs that `tools` names, and turns them into pins. It runs none of them. */
#pragma once

#include "launcher/policy/sources.h"

struct tool {
    char *name;
    char *entry;   /* the directory of the user's PATH that has it, as written there */
    char *program; /* canonical */
};

typedef VEC(struct tool) tool_list;

/* Adds what they need to a gathered policy. Ends the program if a required one is missing. */
void tools_find(tool_list *found, struct policy *policy, struct sources sources,
                const char *command);

/* The first program of this name in a list of directories, or NULL. Free it. */
char *search_path(struct span list, const char *name);

/* Visits what is below a directory, the nearest first. No symbolic link is followed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct tree_entry {
    const char *path;
    mode_t type;
    ino_t inode;
};

enum visit {
    VISIT_NEXT,
    VISIT_BELOW, /* if it is a directory */
    VISIT_NO_MORE,
};

struct tree_walk {
    enum visit (*visit)(void *context, const struct tree_entry *entry);
    void *context;
    size_t entries_left;
    /* What became of it. */
    bool was_stopped, ran_out, missed_directory;
};

/* The top is canonical, and is not visited itself. */
void walk_tree(struct tree_walk *walk, const char *top);

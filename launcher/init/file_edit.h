/* The changes that `init` proposes. Nothing is written until all of them are known. */
#pragma once

#include <sys/types.h>

#include "common/buf.h"

#define MAX_EDITED_SIZE MIB

struct file_edit {
    const char *name; /* from the top of the work tree */
    char *path;       /* with links resolved */
    bool exists;
    struct buf before, after;
};

struct init_plan {
    const char *workspace;
    VEC(struct file_edit *) edits;
    strings findings; /* about the project */
    strings steps;    /* that are left to the user */
};

/* Reads the file, and adds it to the plan. Ends the program if it cannot be edited. */
struct file_edit *file_edit_open(struct init_plan *plan, const char *name);
/* Adds an item to a YAML list, or else a step that asks the user to. */
void file_edit_add_item(struct init_plan *plan, struct file_edit *edit, const char *key,
                        const char *item);
bool file_edit_changes(const struct file_edit *edit);
void file_edit_show(const struct file_edit *edit);
/* Ends the program if someone else has changed the file since it was read. */
void file_edit_check(const struct file_edit *edit);
void file_edit_write(const struct file_edit *edit);

bool project_has(const struct init_plan *plan, const char *name);
/* Appends nothing if it cannot be read. */
void project_read(const struct init_plan *plan, const char *name, struct buf *text);

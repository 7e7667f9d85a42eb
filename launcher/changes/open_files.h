/*
 * Files that the run has opened for writing. A step's result is read once the file is closed.
 * inotify reports each close by a writer, so one more than the run's opens means that someone else
 * wrote too, and the step is dropped.
 */
#pragma once

#include "launcher/changes/edit.h"
#include "launcher/changes/inspect.h"

/* Or a quarter of `ulimit -n`. Writes to further ones are not credited to the run. */
#define MAX_OPEN_FILES 8192

/* Start with the first field, and `events` at -1. */
struct open_files {
    struct observations *observations;
    int events; /* inotify's descriptor, made at first use */
    int error;  /* the first reason why a file could not be watched */
    size_t limit;
    VEC(struct open_file *) list;
};

/*
 * Call this before the run's open. It takes over a descriptor for reading, which for a new file
 * must be given before the run gets its own. If the open then fails, call open_files_withdraw().
 */
void open_files_add(struct open_files *self, struct file *file, int reader, bool is_new,
                    struct writer writer, bool needs_conflict);
void open_files_withdraw(struct open_files *self, struct file *file);
/* If it succeeds instead: answers the edit with its descriptor. */
void open_files_pass(struct open_files *self, struct file *file, struct edit *edit, int fd);
/* For a file that the run made elsewhere and has moved in, in case it is still writing to it. */
void open_files_adopt(struct open_files *self, struct file *file, int reader, struct writer writer);

/* The next three do nothing unless the file is open. */

/* Records what it holds now, before another kind of call changes it. */
void open_files_flush(struct open_files *self, struct file *file);
/* The same, for a file that is about to lose its name. */
void open_files_drop(struct open_files *self, struct file *file);
/* After a flush and a rename. `to` is NULL if the new name is not watched. */
void open_files_move(struct open_files *self, struct file *from, struct file *to);
/* Returns whether it is open, and so has taken the new mode into its step. */
bool open_files_set_mode(struct file *file, uint32_t mode, struct writer writer);

/* Reads events and the files that are due. Returns when to call it again, or NEVER. */
uint64_t open_files_serve(struct open_files *self);
/* When the run has ended. */
void open_files_finish(struct open_files *self);

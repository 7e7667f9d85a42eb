/* Which program each thread of the run is running, for the changes that it makes. Thread-safe. */
#pragma once

#include <sys/types.h>

#include "launcher/changes/edit.h"

struct editors *editors_new(void);

/* Each argument ends in a NUL. */
void editors_note_exec(struct editors *editors, pid_t pid, struct writer writer,
                       const char *program, struct span argv);
/* The process whose exec began the program that the thread runs; 0 if that is not known. */
pid_t editors_starter_of(struct editors *editors, pid_t tid);
/* For a new thread or process. */
void editors_note_child(struct editors *editors, pid_t parent, pid_t child);
void editors_note_exit(struct editors *editors, pid_t tid);
/*
 * The thread puts itself, and what it starts, under a Landlock ruleset of its own. A call that the
 * monitor made for it would get around that, so its calls are left to the kernel.
 */
void editors_note_own_sandbox(struct editors *editors, pid_t tid);
bool editors_has_own_sandbox(struct editors *editors, pid_t tid);

/* In a run that hides something, each such sandbox has a number. The run's own is 0. */
void editors_set_sandbox(struct editors *editors, pid_t tid, unsigned number, bool for_process);
unsigned editors_sandbox_of(struct editors *editors, pid_t tid);
/* A thread that execs takes the id of its process. */
void editors_note_new_id(struct editors *editors, pid_t former, pid_t pid);
/* Sets the element of each number that some thread has. */
void editors_mark_sandboxes(struct editors *editors, bool *is_used);

/* It has no role if the program is not known, or is in a sandbox of its own. */
struct editor editor_of(struct editors *editors, pid_t tid);

/*
 * Which files may become code, and their hashes. Functions return NO_REASON to admit the object.
 * The file then points into the object.
 */
#pragma once

#include "launcher/monitor/monitor.h"
#include "launcher/monitor/task/maps.h"

/* Of a file outside the pins, which is hashed while the run waits. */
#define MAX_HASHED_GIB 4

/* Whether code there is "built": it may run, and the run may change it. */
bool is_build_place(const struct monitor *monitor, const char *path);

/* For a program or a library. */
MUST_CHECK enum reason admit_code(struct monitor *monitor, const struct object *object,
                                  struct hashed_file *file);
/* The same answer, but a built file is not hashed yet. */
MUST_CHECK enum reason foresee_code(struct monitor *monitor, const struct object *object,
                                    struct hashed_file *file);
/* The same for the file behind a mapping, which it opens as the object. */
MUST_CHECK enum reason admit_mapping(struct monitor *monitor, const struct mapping *mapping,
                                     struct object *object, struct hashed_file *file);

/* Whether the object is a file whose text an interpreter in the run could read. */
bool can_be_script(const struct monitor *monitor, const struct object *object);
/* Such a file may be anywhere, so this fails only if it cannot be hashed. */
MUST_CHECK enum reason admit_script(struct monitor *monitor, const struct object *object,
                                    struct hashed_file *file);

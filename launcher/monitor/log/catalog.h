/* The numbers by which records refer to pins and files. Not thread-safe. */
#pragma once

#include "audit/message.h"
#include "launcher/monitor/task/task.h"
#include "launcher/pin/pins.h"
#include "launcher/policy/secrets.h"

struct catalog {
    const struct secrets *secrets;
    struct arena masked_paths;
    struct table pins;   /* by root and directory */
    struct table files;  /* by pin, content and path */
    struct table loaded; /* a set, by content and whether it was pinned */
    struct table images; /* file numbers by inode, to name the program that was refused */
};

/* A file's number and, the first time, its definition. It points into itself and into the file. */
struct citation {
    Enclog__Use use;
    Enclog__File definition;
    bool pin_is_new; /* so a record must announce the pin first */
};

/* Numbers the pins as the header does. */
void catalog_init(struct catalog *catalog, const struct pins *pins, const struct secrets *secrets);
void catalog_cite(struct catalog *catalog, const struct hashed_file *file,
                  struct citation *citation);
/* True only the first time that it is asked about this content. */
bool catalog_is_first_load(struct catalog *catalog, const struct hashed_file *file);

/* The message for a pin, pointing into the arguments. */
Enclog__Pin pin_message(const char *directory, const struct digest *root, size_t leaves);

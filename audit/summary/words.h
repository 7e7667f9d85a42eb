/* The words that both programs use for the parts of a log. */
#pragma once

#include "audit/event.h"

/* The origin of the rules that every run has. */
#define ORIGIN_DEFAULT "default"
/* Stands for redacted text. */
#define WITHHELD_TEXT "(withheld)"

void add_file_path(struct buf *out, const struct log_file *file);
/* Arguments as a shell would need them typed. */
void add_command_line(struct buf *out, struct span argv);
/* "exit 0" or "signal 9". */
void add_exit(struct buf *out, const Enclog__Exit *exit);
/* "1.5 s, exit 0". */
void add_ending(struct buf *out, const Enclog__Seal *seal);
/* "read /path". */
void add_rule_text(struct buf *out, const Enclog__Rule *rule);

const char *op_name(Enclog__Deny__Op op);
const char *how_name(Enclog__Protected__How how);
const char *access_name(Enclog__Access access);
/* The others take rights away. */
bool is_grant_access(Enclog__Access access);

struct guarantee {
    const char *name, *gist, *meaning;
    Enclog__Guarantee id;
    bool needs_tracing; /* so it does not hold for a process that was handed to a debugger */
};

#define GUARANTEE_COUNT 5
extern const struct guarantee guarantees[GUARANTEE_COUNT];

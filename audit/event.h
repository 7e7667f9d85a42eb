/* A record of a log, decoded and checked, and the words that reports use for its parts. */
#pragma once

#include "audit/change.h"
#include "audit/format.h"

/* The origin of the rules that every run has. */
#define ORIGIN_DEFAULT "default"

struct log_pin {
    uint32_t number;
    struct span path;
    struct digest root;
    uint64_t leaves;
};

struct log_file {
    uint32_t number;
    const struct log_pin *pin; /* that it is proven to be in, or NULL */
    struct span path;          /* relative to the pin, or else absolute */
    struct digest sha256;
};

struct event {
    uint64_t seq;  /* from 1 */
    uint64_t time; /* microseconds since 1970 */
    const Enclog__Event *body;
    const Enclog__Text *text;                    /* NULL if withheld, or if this kind has none */
    const struct log_file *program;              /* exec and load; deny if known */
    const struct log_file *scripts[MAX_SCRIPTS]; /* exec; NULL after the last */
    const struct log_pin *pin;                   /* pin */
    const struct change *change;                 /* change, unless it is withheld */
};

struct hearer {
    void (*hear)(void *context, const struct event *event);
    void *context;
};

bool event_is_withheld(const struct event *event);
void add_file_path(struct buf *out, const struct log_file *file);
/* Arguments as a shell would need them typed. */
void add_command_line(struct buf *out, struct span argv);
/* "exit 0" or "signal 9". */
void add_exit(struct buf *out, const Enclog__Exit *exit);

const char *op_name(Enclog__Deny__Op op);
const char *how_name(Enclog__Protected__How how);
const char *access_name(Enclog__Access access);

struct guarantee {
    const char *name, *gist, *meaning;
    Enclog__Guarantee id;
    bool needs_tracing; /* so it does not hold for a process that was handed to a debugger */
};

#define GUARANTEE_COUNT 5
extern const struct guarantee guarantees[GUARANTEE_COUNT];

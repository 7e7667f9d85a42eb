/* A record of a log, decoded and checked. */
#pragma once

#include "audit/change.h"
#include "audit/format.h"
#include "audit/message.h"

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

/* A program that wrote a file. */
struct author {
    const struct log_file *program, *script; /* the second may be NULL */
};

struct event {
    uint64_t seq;  /* from 1 */
    uint64_t time; /* microseconds since 1970 */
    const Enclog__Event *body;
    const Enclog__Text *text;                    /* NULL if withheld, or if this kind has none */
    const struct log_file *program;              /* exec and load; deny and secret_read if known */
    const struct log_file *scripts[MAX_SCRIPTS]; /* exec; NULL after the last */
    const struct log_pin *pin;                   /* pin */
    const struct change *change;                 /* change, unless it is withheld */
    const struct author *authors;                /* change: one for each of its writers */
};

static inline bool event_is_withheld(const struct event *event)
{
    return event->body->has_commitment && !event->text;
}

/* Whether the pin is that of the launcher's own file, and of nothing else. */
static inline bool is_own_pin(const Enclog__Header *header, const struct log_pin *pin)
{
    return header->has_own_directory && pin->leaves == 1 &&
           span_equal(field_span(header->own_directory), pin->path);
}

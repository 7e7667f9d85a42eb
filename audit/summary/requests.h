/* The requests that the proxy read, added up by host, method and path. */
#pragma once

#include "audit/summary/traffic.h"

#define MAX_REQUEST_LINES 10000 /* the rest count only in the total */

struct request_line {
    struct host_traffic host; /* only its name and port */
    struct span method, path, credential;
    uint64_t count, failed; /* the second had no answer, or a status from 400 on */
};

struct requests {
    uint64_t total;
    VEC(struct request_line) lines; /* in order of first sight */
    struct table numbers;
    struct arena memory;
};

/* It points into the event, and has no counts. */
struct request_line request_line_of(const struct event *event);
void requests_add(struct requests *requests, const struct event *event);
void requests_free(struct requests *requests);

/* Whether it is one that changes nothing by its method. */
bool is_reading_request(const struct request_line *line);
/* "POST example.org:443/v1, 3 times, 1 failed, with KEY", the same in every report. */
void add_request_text(struct buf *out, const struct request_line *line);

/*
 * The head of a request to the proxy. What is passed on is written anew from the parsed form, so a
 * server cannot find other requests in the stream than the proxy did. Pure.
 */
#pragma once

#include "common/buf.h"
#include "launcher/policy/network.h"

#define MAX_HEAD_SIZE (64 * KIB)

struct http_request {
    struct span method, path, version, fields;
    struct span culprit; /* the host as it was sent, or else the one that is refused */
    struct endpoint endpoint;
    bool is_tunnel, is_chunked;
    uint64_t length; /* of the body */
};

/* Whether a request can start with this byte. */
bool http_can_start(uint8_t byte);
/* Takes a line, and drops its LF or CR LF. */
MUST_CHECK bool http_take_line(struct span *text, struct span *line);

/* These two fill in the request, which points into their text. */
enum reason http_parse_line(struct span line, struct http_request *request);
enum reason http_parse_fields(struct span fields, struct http_request *request);

/* For an upstream proxy, `credentials` is its field or empty; for the server itself it is NULL. */
void http_add_head(struct buf *out, const struct http_request *request, const char *credentials);

MUST_CHECK bool http_parse_chunk_size(struct span line, uint64_t *size);
MUST_CHECK bool http_is_trailer(struct span line);

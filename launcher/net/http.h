/*
 * The head of a request to the proxy. What is passed on is written anew from the parsed form, so a
 * server cannot find other requests in the stream than the proxy did. Pure.
 */
#pragma once

#include "common/buf.h"
#include "launcher/policy/network.h"

#define MAX_HEAD_SIZE (64 * KIB)
#define MAX_METHOD_SIZE 32

struct http_request {
    struct span method, path, version, fields;
    struct span culprit; /* the host as it was sent, or else the one that is refused */
    struct endpoint endpoint;
    bool is_tunnel, is_chunked;
    uint64_t length; /* of the body */
};

struct http_answer {
    struct span line, fields;
    unsigned status;
    bool is_chunked, has_length, is_encoded;
    uint64_t length;
};

struct http_field {
    struct span name, value;
};

/* Whether a request can start with this byte. */
bool http_can_start(uint8_t byte);
/* Takes a line, and drops its LF or CR LF. */
MUST_CHECK bool http_take_line(struct span *text, struct span *line);

/* These two fill in the request, which points into their text. */
enum reason http_parse_line(struct span line, struct http_request *request);
enum reason http_parse_fields(struct span fields, struct http_request *request);

/* Splits off a whole head, without its empty line, if the text starts with one. */
MUST_CHECK bool http_take_head(struct span *text, struct span *head);
/* Takes one of a parsed head's fields. */
MUST_CHECK bool http_take_field(struct span *fields, struct http_field *field);
/* Some servers take "_" for "-". The names are in lower case, with spaces between them. */
bool http_field_is_among(const struct http_field *field, const char *names);
void http_add_field(struct buf *out, struct http_field field);

/* For a request to the server itself, inside a tunnel to it. */
enum reason http_parse_inner(struct span head, const struct endpoint *server,
                             struct http_request *request);
MUST_CHECK bool http_parse_answer(struct span head, struct http_answer *answer);

/* For an upstream proxy, `credentials` is its field or empty; for the server itself it is NULL. */
void http_add_head(struct buf *out, const struct http_request *request, const char *credentials);

/* The proxy's own answer. Most clients show nothing but the status line, so all is said there. */
void http_add_failure(struct buf *out, int status, const char *why);

MUST_CHECK bool http_parse_chunk_size(struct span line, uint64_t *size);
MUST_CHECK bool http_is_trailer(struct span line);

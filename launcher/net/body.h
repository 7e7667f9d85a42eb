/* The body of a request or an answer, read piece by piece. Chunks are framed anew. Pure. */
#pragma once

#include "launcher/net/http.h"

struct body {
    enum {
        BODY_DONE,
        BODY_DATA,
        BODY_CHUNK_SIZE,
        BODY_CHUNK_END,
        BODY_TRAILERS, /* These are dropped: they could carry what the head may not. */
        BODY_MALFORMED,
    } state;
    bool is_chunked, ends_with_stream;
    uint64_t left;
};

struct body body_of_request(const struct http_request *request);
struct body body_of_answer(const struct http_answer *answer, struct span method);

/* Takes the next data, and the framing before it. Fails if there is no more in this input. */
MUST_CHECK bool body_take(struct body *body, struct span *input, struct span *data);

/* Appends the data as a piece of such a body; and then its end, if it is done. */
void body_add(struct buf *out, const struct body *body, struct span data);

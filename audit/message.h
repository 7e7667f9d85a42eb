/* Protobuf messages, in the one encoding that a log allows. */
#pragma once

#include "common/arena.h"
#include "common/buf.h"
#include "proto/enclog.pb-c.h"

static inline struct span field_span(ProtobufCBinaryData field)
{
    return span_at(field.data, field.len);
}

/* protobuf-c only reads the bytes when it encodes. */
static inline ProtobufCBinaryData span_field(struct span span)
{
    return (ProtobufCBinaryData){.len = span.len, .data = (uint8_t *)span.data};
}

static inline ProtobufCBinaryData str_field(const char *text)
{
    return span_field(span_str(text));
}

void message_encode(struct buf *out, const ProtobufCMessage *message);

/*
 * Returns the message, allocated in the arena, or NULL if it has an unknown field or value, or is
 * in any other encoding. So no two readers can understand it differently.
 */
void *message_decode(const ProtobufCMessageDescriptor *type, struct span bytes,
                     struct arena *arena);

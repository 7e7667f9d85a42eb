/* A YAML file that a person wrote, read into a tree of bounded size. */
#pragma once

#include "common/arena.h"
#include "common/buf.h"

#define MAX_DOCUMENT_SIZE MIB
#define MAX_DOCUMENT_DEPTH 8
#define MAX_ALIASES 100

enum node_kind {
    NODE_NOTHING, /* no value, or null */
    NODE_TEXT,
    NODE_LIST,
    NODE_MAP,
};

struct node {
    enum node_kind kind;
    bool quoted;
    size_t line;
    const char *text;         /* without NUL; empty unless this is text */
    const struct node *key;   /* in a map: text, and unique there */
    const struct node *first; /* of a list's or a map's members */
    const struct node *next;
};

struct document {
    const char *name;
    const struct node *root;
    char *problem; /* "NAME:LINE: what is wrong; the way out" */
    struct arena memory;
};

/* Takes the encodings and line ends of text.h. The document must be freed even if this fails. */
MUST_CHECK bool document_parse(struct document *document, const char *name, struct span bytes);
void document_free(struct document *document);

/* Sets the problem. Returns false, for `return document_fail(...)`. */
bool document_fail(struct document *document, size_t line, const char *format, ...) PRINTF_LIKE(3);

/* document_fail() for a key that is none of these, with the one that may be meant. */
bool document_unknown_key(struct document *document, const struct node *key,
                          const char *const names[], size_t count);

/* Fails unless the node is an unquoted true, false, yes, no, on or off. */
MUST_CHECK bool node_boolean(const struct node *node, bool *value);

#define FOR_EACH_MEMBER(member, parent) \
    for (const struct node *member = (parent)->first; member; member = member->next)

/* The bytes of a log, as its writer and its reader share them. See docs/reference/log-format.md. */
#pragma once

#include "audit/digest.h"
#include "common/buf.h"

#define LOG_SUFFIX ".enclog"
#define LOG_NAME "\211ENCLOG"
#define LOG_MAGIC LOG_NAME "\r\n\032\n" /* any conversion of line ends changes it */
#define FIRST_LOG_FORMAT 1
#define LOG_FORMAT 2 /* the one that is written; all since the first are read */
#define LOG_NAMESPACE "enclos-run"

#define PREAMBLE_SIZE (sizeof(LOG_MAGIC) - 1 + 1) /* the magic, then the format's number */
#define FRAME_HEAD_SIZE ((size_t)14)
#define LINK_SIZE ((size_t)4)
#define SALT_SIZE ((size_t)16)
#define EPOCH_KEY_SIZE ((size_t)32) /* an Ed25519 public key */

#define MAX_LOG_SIZE (1024 * MIB)
#define MAX_BODY_SIZE MIB
#define MAX_OPENING_SIZE (16 * MIB) /* the kernel allows 6 MiB of arguments */
#define MAX_PATH_SIZE (4 * KIB)
#define MAX_UNPINNED_PATH_SIZE (8 * KIB)
#define MAX_HTTP_STATUS 999
#define MAX_LABEL_SIZE ((size_t)512)
#define MAX_PINS 1000  /* in a header */
#define MAX_SCRIPTS 2  /* of one exec: the file with "#!", and the interpreter's operand */
#define MAX_WRITERS 16 /* of one change */
#define MAX_PERIODS 16 /* of a work tree */
/* An epoch is the events under one checkpoint. A reader holds one in memory at a time. */
#define EPOCH_EVENTS 1000
#define EPOCH_BYTES MIB

enum frame_kind {
    FRAME_HEADER = 'H',
    FRAME_CERTIFICATE = 'C',
    FRAME_EVENT = 'E',
    FRAME_CHECKPOINT = 'K',
    FRAME_SEAL = 'S',
};

struct frame {
    uint8_t kind;
    struct span body, opening;
    uint8_t link[LINK_SIZE];
};

/* Appends the preamble and returns the chain's first value. */
struct digest preamble_write(struct buf *out, uint8_t format);
struct digest chain_extend(const struct digest *chain, uint8_t kind, struct span body);

/* Appends a frame and extends the chain. */
void frame_write(struct buf *out, struct digest *chain, enum frame_kind kind, struct span body,
                 struct span opening);
/* Sets all but the data of the two spans. Fails if the head is damaged or past the limits. */
MUST_CHECK bool frame_parse_head(struct span head, struct frame *frame);

struct digest opening_commitment(struct span opening);
/* Appends what a checkpoint or a seal signs, given the chain before its frame. */
void add_signed_message(struct buf *out, const struct digest *chain, uint8_t kind,
                        struct span payload);
bool epoch_is_full(size_t events, size_t bytes);

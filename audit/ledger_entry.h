/* One line of a ledger. See docs/reference/log-format.md. */
#pragma once

#include <sodium.h>

#include "common/git.h"

#define LEDGER_BRANCHES "enclos/ledger/" /* then the key, in hex */
#define MAX_RUN_ID 64

enum entry_kind {
    ENTRY_BEGIN,
    ENTRY_END,
    ENTRY_VOID, /* the launch failed, and nothing ran */
};

/* A branch's name, hashed. Empty for none. */
struct branch_tag {
    char hex[17];
};

struct ledger_entry {
    enum entry_kind kind;
    struct span id;
    uint64_t time;
    struct branch_tag branch;
    struct git_id head; /* empty if there is none */
    struct span chain;  /* at an end, a sealed log's last chain value in hex; otherwise empty */
};

struct branch_tag branch_tag_of(struct span name);

void entry_add(struct buf *out, const struct ledger_entry *entry);
/* Leaves the rest of the line. The entry points into it. */
MUST_CHECK bool entry_take(struct span *line, struct ledger_entry *entry);

/* Appends the text of an entry, and its signature as one more word. */
void entry_add_signed(struct buf *out, struct span text,
                      const uint8_t secret_key[crypto_sign_SECRETKEYBYTES]);
bool entry_is_signed(struct span line, const uint8_t key[crypto_sign_PUBLICKEYBYTES]);

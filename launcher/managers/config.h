/* The configuration files of package and version managers, as far as Enclos needs them. */
#pragma once

#include "common/buf.h"

#define MAX_CONFIG_MIB 1
#define MAX_TOOL_CONFIG_SIZE (MAX_CONFIG_MIB * MIB)

enum dialect {
    DIALECT_NPM,  /* NAME=VALUE */
    DIALECT_PIP,  /* the same in sections, also with a colon, and continued by indented lines */
    DIALECT_TOML, /* only strings on one line, also in an inline table */
};

struct config_entry {
    char *name; /* with its section, as in "global.index-url" */
    char *value;
    char *origin; /* "FILE:LINE" */
};

typedef VEC(struct config_entry) config_entries;

#define AUTO_CONFIG __attribute__((cleanup(config_free)))

/* Reads a file that need not exist. Warns if it is too large. */
bool config_read(const char *path, struct buf *text);
/* Appends the entries, and skips what it does not understand. */
void config_parse(config_entries *entries, const char *path, struct span text,
                  enum dialect dialect);
/* Appends an entry for the variable, if that is set. Its origin is "$VARIABLE". */
void config_add_variable(config_entries *entries, const char *name, const char *variable);
/* The last entry of this name, or NULL. */
const struct config_entry *config_find(const config_entries *entries, const char *name);
void config_free(config_entries *entries);

/* Agents' settings files, JSON or TOML, as trees of jansson's values. */
#pragma once

#include "common/buf.h"
#include "launcher/json.h"

#define MAX_SETTINGS_FILE_MIB 16
#define MAX_SETTINGS_FILE_SIZE (MAX_SETTINGS_FILE_MIB * MIB)

enum format {
    FORMAT_NONE,
    FORMAT_JSON, /* comments and final commas are read, too */
    FORMAT_TOML,
};

enum format format_of(const char *name);
/* NULL if the text is malformed. A blank one is an empty object. */
json_t *settings_parse(enum format format, struct span text);
/* Fails past the limit on a file. */
MUST_CHECK bool settings_print(enum format format, json_t *root, struct buf *out);

/* The string, or NULL for any other value. */
const char *text_of(const json_t *value);

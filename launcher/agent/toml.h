/*
 * TOML 1.1, read and written without its comments and layout. A number or a date is kept as it was
 * written: as a string that starts with a NUL, which no other string may hold.
 */
#pragma once

#include <jansson.h>

#include "common/buf.h"

#define MAX_TOML_DEPTH 64

/* NULL if the text is malformed. Some that TOML forbids is accepted, such as a repeated header. */
json_t *toml_parse(struct span text);
/* Stops soon after the limit on a settings file. */
void toml_print(json_t *root, struct buf *out);

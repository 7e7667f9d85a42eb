/* JSON values for the parts of a log. */
#pragma once

#include <jansson.h>

#include "audit/summary/summary.h"

/* Both take over the value's reference, and return the value so that it can be filled in. */
json_t *put(json_t *object, const char *key, json_t *value);
json_t *append(json_t *array, json_t *value);
/* Prints the value on one line, in ASCII, without a newline, and releases it. */
void print_value(json_t *value);

json_t *text_value(struct span text);
/* Text as quote.h describes it. */
json_t *styled_value(const char *text);
json_t *field_value(ProtobufCBinaryData field);
json_t *number_value(uint64_t number);
json_t *time_value(uint64_t micros);
json_t *path_value(const struct log_file *file);
json_t *argv_value(struct span argv);

void put_file(json_t *object, const struct log_file *file, enum role role);
json_t *author_value(const struct author *author);
void put_pin(json_t *object, const struct log_pin *pin);
void put_exit(json_t *object, const Enclog__Exit *exit);
/* "old", "new" and their modes. */
void put_versions(json_t *object, const struct version *before, const struct version *after);
json_t *id_value(const struct git_id *id);

/* For the files that fill in the model. */
#pragma once

#include <inttypes.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/escape.h"
#include "verifier/model/model.h"
#include "verifier/model/values.h"

#define MAX_DETAILS ((size_t)50) /* entries of one list in a log's details */
#define MAX_LISTED ((size_t)8)   /* entries of one list in a log's items */

/* Both move the text out of the buffer. The item's file is copied. */
const char *keep_text(struct model *model, struct buf *text);
void add_item(struct model *model, enum topic topic, struct item item, struct buf *text);
void add_failures(struct model *model, const failures *failed, json_t *data, struct span file);
void add_range(struct model *model);
/* Both also add to the headline. */
void add_checks(struct model *model, struct buf *headline);
void add_omissions(struct model *model, struct buf *headline);

struct log_builder {
    struct model *model;
    struct log_entry *entry;
    const struct review *review;
    const Enclog__Header *header;
    const struct summary *summary;
    json_t *run;              /* the data of an authentic log */
    struct buf text, foreign; /* the next item, and the next quotation for it */
};

/* These three return the text to append to. It is valid until the part gets another line. */
struct buf *add_field(struct log_builder *self, enum part part, const char *label);
struct buf *add_line(struct log_builder *self, enum part part, const char *format, ...)
    PRINTF_LIKE(3);
/* Continues the part's last line if that has the same label. */
struct buf *add_to_list(struct log_builder *self, enum part part, const char *label,
                        uint8_t separator);
void add_omitted(struct log_builder *self, enum part part, uint64_t count);

/* Makes an item of self->text. */
void add_log_item(struct log_builder *self, enum topic topic, enum level level, int rank);
/* "Run N ...", then self->foreign as a quotation. Every format shows such an item. */
void add_warning(struct log_builder *self, const char *format, ...) PRINTF_LIKE(2);

void add_run(struct log_builder *self);
void add_commands(struct log_builder *self);
void add_code(struct log_builder *self);
void add_hosts(struct log_builder *self);
void add_credentials(struct log_builder *self);
void add_requests(struct log_builder *self);
void add_denials(struct log_builder *self);
void add_kept_records(struct log_builder *self);

/* For what adds up over all logs. */
void finish_hosts(struct model *model);
void finish_denials(struct model *model);

/* A log's entry: its verdict and its signer, and the helpers that fill in the rest. */
#include "audit/ssh.h"
#include "verifier/model/build.h"

struct buf *add_field(struct log_builder *self, enum part part, const char *label)
{
    __auto_type lines = &self->entry->details[part];

    VEC_PUSH(lines, (struct detail){.label = label});
    return &lines->at[lines->len - 1].text;
}

struct buf *add_line(struct log_builder *self, enum part part, const char *format, ...)
{
    struct buf *text = add_field(self, part, NULL);
    va_list args;

    va_start(args, format);
    buf_vformat(text, format, args);
    va_end(args);
    return text;
}

struct buf *add_to_list(struct log_builder *self, enum part part, const char *label,
                        uint8_t separator)
{
    __auto_type lines = &self->entry->details[part];

    if (!lines->len || strcmp(lines->at[lines->len - 1].label ?: "", label ?: "") != 0)
        add_field(self, part, label);
    struct detail *line = &lines->at[lines->len - 1];

    line->separator = separator;
    VEC_PUSH(&line->items, line->text.len);
    return &line->text;
}

void add_omitted(struct log_builder *self, enum part part, uint64_t count)
{
    if (count)
        add_line(self, part, "  and %" PRIu64 " more; --events lists them all", count);
}

void add_log_item(struct log_builder *self, enum topic topic, enum level level, int rank)
{
    add_item(self->model, topic, (struct item){level, rank, .file = span_str(self->entry->path)},
             &self->text);
}

void add_warning(struct log_builder *self, const char *format, ...)
{
    va_list args;

    buf_format(&self->text, "Run %zu ", self->entry->number);
    va_start(args, format);
    buf_vformat(&self->text, format, args);
    va_end(args);
    if (self->foreign.len)
        move_quote(&self->text, &self->foreign);
    add_log_item(self, TOPIC_FLAGS, LEVEL_WARNING, 1);
}

static void add_verdict(struct log_builder *self, const struct finding *finding)
{
    struct log_entry *entry = self->entry;

    put(entry->data, "path", text_value(span_str(entry->path)));
    put(entry->data, "verdict", json_string(verdict_name(entry->verdict)));
    if (entry->verdict != VERDICT_VERIFIED)
        put(entry->data, "reason", text_value(span_str(finding->reason)));
    if (finding->record)
        put(entry->data, "record", number_value(finding->record));
    if (!entry->problem)
        return;
    buf_format(&self->text, "Log %zu, ", entry->number);
    add_quote(&self->text, span_str(entry->path));
    buf_format(&self->text, ", is %s: ", verdict_name(entry->verdict));
    add_quote(&self->text, span_str(entry->problem));
    add_log_item(self, TOPIC_PROBLEMS, LEVEL_ERROR, 0);
}

/* One item for each key. The line can be longer than a quotation, so it stands as a block. */
static void add_line_to_trust(struct log_builder *self, struct span key, const char *fingerprint)
{
    struct model *model = self->model;
    AUTO_BUF struct buf line = {0};

    ssh_add_signer_line(&line, field_span(self->header->principal), key);
    put(self->entry->data, "signers_line", text_value(buf_span(&line)));
    add_line(self, PART_SIGNER, "  Its key is %s", fingerprint);
    add_line(self, PART_SIGNER,
             "  Once the owner has confirmed that key and name, trust it with this line:");
    buf_add(add_line(self, PART_SIGNER, "    "), buf_span(&line));
    if (table_get(&model->offered, key))
        return;
    table_set(&model->offered, key, 0);
    buf_format(&self->text, "The key of log %zu is ", self->entry->number);
    add_quote(&self->text, span_str(fingerprint));
    buf_add_str(&self->text,
                ". Once its owner has confirmed that key and name, merge this line into "
                "the trusted signers first");
    add_item(model, TOPIC_PROBLEMS,
             (struct item){LEVEL_ERROR, .file = span_str(self->entry->path),
                           .block = arena_span(&model->memory, buf_span(&line))},
             &self->text);
}

static void add_signer(struct log_builder *self, const struct review *review)
{
    json_t *data = self->entry->data;
    AUTO_BUF struct buf fingerprint = {0};

    put(data, "signer", json_null());
    if (!self->header)
        return;
    ssh_add_fingerprint(&fingerprint, review->log.signer);
    put(data, "key", text_value(buf_span(&fingerprint)));
    if (review->revoked)
        put(data, "revoked", json_true());
    if (review_offers_trust(review))
        add_line_to_trust(self, review->log.signer, buf_str(&fingerprint));
    if (!self->entry->is_authentic)
        return;
    struct buf *text = add_field(self, PART_SIGNER, "Signed by");

    put(data, "signer", text_value(review->signer_name));
    buf_add(text, review->signer_name);
    buf_format(text, " (%s)", buf_str(&fingerprint));
}

void model_add_log(struct model *model, const struct review *review, struct log_entry *entry)
{
    struct log_builder self = {model, entry, review, review->log.header,
                               .summary = &review->summary};

    *entry = (struct log_entry){
        .number = ++model->logs,
        .path = review->path,
        .verdict = review->finding.verdict,
        .is_authentic = review_is_authentic(review),
        .problem = review_has_problem(review) ? review->finding.reason : NULL,
        .failed = &review->failed,
        .data = json_object(),
    };
    add_verdict(&self, &review->finding);
    add_signer(&self, review);
    add_failures(model, entry->failed, entry->data, span_str(entry->path));
    if (entry->is_authentic)
        add_run(&self);
    buf_free(&self.text);
    buf_free(&self.foreign);
}

void log_entry_free(struct log_entry *entry)
{
    FOR_EACH_IN_ARRAY(lines, entry->details) {
        FOR_EACH(line, lines) {
            buf_free(&line->text);
            free(line->items.at);
        }
        free(lines->at);
    }
    json_decref(entry->data);
}

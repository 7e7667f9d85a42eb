#include "verifier/model/build.h"

const struct topic_info topics[TOPIC_COUNT] = {
    [TOPIC_PROBLEMS] = {"verification", "Problems", false},
    [TOPIC_CHECKS] = {"checks", "Checks", false},
    [TOPIC_UNCOVERED] = {"uncovered", "Not covered", false},
    [TOPIC_COVERED] = {"covered", "Covered", true},
    [TOPIC_FLAGS] = {"flagged", "Worth a look", false},
    [TOPIC_COMMANDS] = {"commands", "Commands", false},
    [TOPIC_DENIALS] = {"denials", "Refused", false},
    [TOPIC_HOSTS] = {"hosts", "Hosts", false},
    [TOPIC_RUNS] = {"runs", "Runs", false},
};

const char *keep_text(struct model *model, struct buf *text)
{
    const char *kept = arena_copy(&model->memory, text->data, text->len);

    buf_truncate(text, 0);
    return kept;
}

void add_item(struct model *model, enum topic topic, struct item item, struct buf *text)
{
    struct section *section = &model->sections[topic];

    if (section->counts[item.level] == MAX_ITEMS) {
        section->omitted++;
        buf_truncate(text, 0);
        return;
    }
    section->counts[item.level]++;
    item.text = keep_text(model, text);
    item.file = arena_span(&model->memory, item.file);
    item.order = section->items.len;
    VEC_PUSH(&section->items, item);
}

static void add_failure(struct model *model, const struct failure *failure, struct span file)
{
    AUTO_BUF struct buf text = {0};

    buf_add_str(&text, "Requirement ");
    add_quote(&text, span_str(failure->requirement));
    buf_add_str(&text, " fails");
    if (file.len) {
        buf_add_str(&text, " for ");
        add_quote(&text, file);
    }
    buf_add_str(&text, ": ");
    add_quote(&text, span_str(failure->reason));
    add_item(model, TOPIC_PROBLEMS,
             (struct item){LEVEL_ERROR, .rank = 1,
                           .file = file.len ? file : SPAN_LITERAL(TRUSTED_REQUIREMENTS)},
             &text);
}

void add_failures(struct model *model, const failures *failed, json_t *data, struct span file)
{
    json_t *list = put(data, "failed", json_array());

    FOR_EACH(failure, failed) {
        append(list, json_pack("{s:s, s:o}", "requirement", failure->requirement, "reason",
                               text_value(span_str(failure->reason))));
        add_failure(model, failure, file);
    }
}

static void add_unused_requirements(struct model *model)
{
    json_t *list = put(model->data, "warnings", json_array());
    AUTO_BUF struct buf text = {0};

    FOR_EACH(warning, &model->terms->requirements.warnings) {
        append(list, text_value(span_str(*warning)));
        buf_add_str(&text, "A requirement does nothing: ");
        add_quote(&text, span_str(*warning));
        add_item(model, TOPIC_FLAGS, (struct item){.level = LEVEL_WARNING}, &text);
    }
}

static int compare_items(const void *a, const void *b)
{
    const struct item *left = a, *right = b;

    if (left->level != right->level)
        return left->level < right->level ? -1 : 1;
    if (left->rank != right->rank)
        return left->rank < right->rank ? -1 : 1;
    return left->order < right->order ? -1 : 1;
}

void model_finish(struct model *model)
{
    AUTO_BUF struct buf text = {0};

    model->data = json_object();
    buf_format(&text, "%zu log%s checked", model->logs, plural(model->logs));
    model->headline = keep_text(model, &text);
    model->context = "No diff was compared with these runs.";
    if (model->proposal)
        add_range(model);
    if (model->credential_attempts) {
        buf_format(&text, "%s; %" PRIu64 " attempt%s on credentials", model->headline,
                   model->credential_attempts, plural(model->credential_attempts));
        model->headline = keep_text(model, &text);
    }
    add_unused_requirements(model);
    add_failures(model, &model->failed, model->data, SPAN_LITERAL(""));
    put(model->data, "verdict", json_string(verdict_name(model->verdict)));
    finish_hosts(model);
    finish_denials(model);
    FOR_EACH_IN_ARRAY(section, model->sections)
        if (section->items.len)
            qsort(section->items.at, section->items.len, sizeof(struct item), compare_items);
}

void model_of_failure(struct model *model, const char *reason)
{
    AUTO_BUF struct buf text = {0};

    model->verdict = VERDICT_UNREADABLE;
    model->data = json_pack("{s:s, s:o}", "verdict", verdict_name(model->verdict), "reason",
                            text_value(span_str(reason)));
    model->headline = "the check could not be made";
    model->context = "Nothing is verified.";
    buf_add_str(&text, "It gave up: ");
    add_quote(&text, span_str(reason));
    add_item(model, TOPIC_PROBLEMS, (struct item){LEVEL_ERROR, .file = SPAN_LITERAL(ATTACHED_LOGS)},
             &text);
}

bool model_has_warnings(const struct model *model)
{
    FOR_EACH_IN_ARRAY(section, model->sections)
        if (section->counts[LEVEL_WARNING])
            return true;
    return false;
}

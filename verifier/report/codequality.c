/* The model's errors and warnings, for GitLab's Code Quality widget. */
#include "verifier/model/values.h"
#include "verifier/report/report.h"

/* GitLab shows only one of the entries that share a fingerprint. */
static json_t *fingerprint_value(const struct item *item, struct table *seen)
{
    struct digest hash = DIGEST(item->file, span_str(item->text));
    const size_t *earlier = table_get(seen, SPAN_OF(hash));
    size_t count = earlier ? *earlier + 1 : 0;

    table_set(seen, SPAN_OF(hash), count);
    hash = DIGEST(SPAN_OF(hash), SPAN_OF(count));
    return json_string(digest_hex(&hash).text);
}

static json_t *entry_value(const struct item *item, enum topic topic, struct table *seen)
{
    json_t *entry = json_object();

    put(entry, "type", json_string("issue"));
    put(entry, "check_name", json_sprintf("enclos/%s", topics[topic].id));
    put(entry, "description", styled_value(item->text));
    put(entry, "fingerprint", fingerprint_value(item, seen));
    put(entry, "severity", json_string(item->level == LEVEL_ERROR ? "blocker" : "major"));
    put(entry, "location",
        json_pack("{s:o, s:{s:i}}", "path", text_value(item->file), "lines", "begin", 1));
    return entry;
}

static void print_model(const struct model *model)
{
    json_t *entries = json_array();
    struct table seen = {0};

    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++)
        FOR_EACH(item, &model->sections[topic].items)
            if (item->level != LEVEL_NOTE)
                append(entries, entry_value(item, topic, &seen));
    table_free(&seen);
    print_value(entries);
    putchar('\n');
}

const struct report codequality_report = {.name = "codequality", .end = print_model};

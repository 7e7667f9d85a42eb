/* The model's errors and warnings, as SARIF 2.1.0. */
#include <ctype.h>

#include "verifier/model/values.h"
#include "verifier/report/report.h"

static json_t *uri_value(struct span path)
{
    AUTO_BUF struct buf uri = {0};

    if (span_starts(path, SPAN_LITERAL("/")))
        buf_add_str(&uri, "file://");
    for (size_t i = 0; i < path.len; i++) {
        if (isalnum(path.data[i]) || span_has(SPAN_LITERAL("/-._~"), path.data[i]))
            buf_add_byte(&uri, path.data[i]);
        else
            buf_format(&uri, "%%%02X", path.data[i]);
    }
    return json_string(buf_str(&uri));
}

static json_t *result_value(const struct item *item, enum topic topic)
{
    json_t *result = json_object();

    put(result, "ruleId", json_string(topics[topic].id));
    put(result, "ruleIndex", number_value(topic));
    put(result, "level", json_string(item->level == LEVEL_ERROR ? "error" : "warning"));
    put(result, "message", json_pack("{s:o}", "text", styled_value(item->text)));
    put(result, "locations",
        json_pack("[{s:{s:{s:o}, s:{s:i}}}]", "physicalLocation", "artifactLocation", "uri",
                  uri_value(item->file), "region", "startLine", 1));
    return result;
}

static void print_model(const struct model *model)
{
    json_t *rules = json_array(), *results = json_array(), *run = json_object();
    uint64_t omitted = 0;

    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++) {
        append(rules, json_pack("{s:s, s:{s:s}}", "id", topics[topic].id, "shortDescription",
                                "text", topics[topic].title));
        omitted += model->sections[topic].omitted;
        FOR_EACH(item, &model->sections[topic].items)
            if (item->level != LEVEL_NOTE)
                append(results, result_value(item, topic));
    }
    put(run, "tool",
        json_pack("{s:{s:s, s:s, s:o}}", "driver", "name", "auditverify", "version", ENCLOS_VERSION,
                  "rules", rules));
    put(run, "properties",
        json_pack("{s:s, s:s, s:o}", "verdict", verdict_name(model->verdict), "headline",
                  model->headline, "omitted", number_value(omitted)));
    put(run, "results", results);
    print_value(json_pack("{s:s, s:s, s:[o]}", "$schema",
                          "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
                          "sarif-schema-2.1.0.json",
                          "version", "2.1.0", "runs", run));
    putchar('\n');
}

const struct report sarif_report = {.name = "sarif", .end = print_model};

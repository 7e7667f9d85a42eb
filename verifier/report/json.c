/* --format json and --events. Logs are printed one by one, so the overall verdict comes last. */
#include "common/diag.h"
#include "verifier/model/values.h"
#include "verifier/report/report.h"

static bool has_logs;

static void print_log(const struct log_entry *entry)
{
    fputs(entry->number > 1 ? ",\n" : "{\"logs\":[\n", stdout);
    has_logs = true;
    print_value(json_incref(entry->data));
}

static void print_model(const struct model *model)
{
    const char *key;
    json_t *value;

    fputs(has_logs ? "\n]" : "{\"logs\":[]", stdout);
    FOR_EACH(list, &model->lists) {
        printf(",\"%s\":[", list->key);
        for (size_t i = 0; i < list->len; i++) {
            fputs(i ? ",\n" : "\n", stdout);
            print_value(list->entry(model, i));
        }
        fputs("\n]", stdout);
    }
    json_object_foreach(model->data, key, value) {
        printf(",\"%s\":", key);
        print_value(json_incref(value));
    }
    puts("}");
}

const struct report json_report = {"json", .log = print_log, .end = print_model,
                                   .needs_lists = true};

static void print_event(const struct event *event)
{
    print_value(record_value(event));
    putchar('\n');
}

static void warn_unless_verified(const struct log_entry *entry)
{
    flush_stdout_or_die();
    if (entry->problem)
        note("%s: %s: %s", entry->path, verdict_name(entry->verdict), entry->problem);
    FOR_EACH(failure, entry->failed)
        note("%s: rejected: requirement %s fails: %s", entry->path, failure->requirement,
             failure->reason);
}

static void warn_of_failures(const struct model *model)
{
    FOR_EACH(warning, &model->terms->requirements.warnings)
        note("warning: requirement %s", *warning);
    FOR_EACH(failure, &model->failed)
        note("rejected: requirement %s fails: %s", failure->requirement, failure->reason);
}

const struct report events_report = {
    .name = "events",
    .event = print_event,
    .log = warn_unless_verified,
    .end = warn_of_failures,
    .is_for_terminal = true,
};

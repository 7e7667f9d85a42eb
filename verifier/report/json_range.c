#include "verifier/report/json_range.h"

#include "verifier/report/values.h"

static json_t *runs_value(const struct range *range, const struct range_file *file)
{
    json_t *logs = json_array();
    size_t position = 0;

    for (const struct step *step; (step = next_used_run(file, &position));)
        append(logs, text_value(span_str(range->runs.at[step->run].name)));
    return logs;
}

static json_t *authors_value(const struct range *range, const struct range_file *file)
{
    author_list authors = authors_of(file, range);
    json_t *list = json_array();

    FOR_EACH(author, &authors)
        append(list, author_value(*author));
    free(authors.at);
    return list;
}

static json_t *file_value(const struct outcome *outcome, const struct range_file *file)
{
    json_t *object = json_object();

    put(object, "path", text_value(file->path));
    put(object, "covered", json_boolean(is_covered(file)));
    put(object, "exempt", json_boolean(is_exempt(&outcome->terms->requirements, file->path)));
    put(object, "status", json_string(coverage_name(file->coverage)));
    put(object, "reason", json_string(coverage_text(file->coverage)));
    put_versions(object, &file->base, &file->head);
    put(object, "logs", runs_value(&outcome->proposal->range, file));
    put(object, "written_by", authors_value(&outcome->proposal->range, file));
    if (file->remaining.len)
        put(object, "diff", text_value(file->remaining));
    return object;
}

static json_t *flag_value(const struct flag *flag)
{
    return json_pack("{s:o, s:s, s:s, s:s}", "path", text_value(flag->change.path), "change",
                     difference_name(&flag->change.before, &flag->change.after), "kind",
                     flag->sensitivity->name, "reason", flag->sensitivity->why);
}

void print_range_fields(const struct outcome *outcome)
{
    const struct proposal *proposal = outcome->proposal;
    const struct range *range = &proposal->range;

    fputs("\"files\":[", stdout);
    FOR_EACH(file, &range->files) {
        fputs(file == range->files.at ? "\n" : ",\n", stdout);
        print_value(file_value(outcome, file));
    }
    fputs("\n],\"flagged\":[", stdout);
    FOR_EACH(flag, &proposal->flags) {
        fputs(flag == proposal->flags.at ? "\n" : ",\n", stdout);
        print_value(flag_value(flag));
    }
    printf("\n],\"range\":{\"base\":\"%s\",\"merge_base\":\"%s\",\"head\":\"%s\",\"trust\":\"%s\","
           "\"files\":%zu,\"covered\":%zu,\"exempt\":%zu},",
           proposal->base.hex, range->merge_base.hex, range->head.hex, proposal->trust.hex,
           range->files.len, range->covered, proposal->exempt);
}

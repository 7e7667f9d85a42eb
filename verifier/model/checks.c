/* The commands that a project asks to have passed. */
#include "verifier/model/build.h"

static json_t *check_value(const struct range *range, const struct check *check)
{
    json_t *object =
        json_pack("{s:o, s:s}", "command", text_value(span_str(check->wanted->command)), "status",
                  check_status_name(check->status));
    AUTO_BUF struct buf renewal = {0};

    if (check->attempt.seq) {
        put(object, "log", text_value(span_str(range->runs.at[check->run].name)));
        put(object, "seq", number_value(check->attempt.seq));
    }
    if (check->why)
        put(object, "reason", json_string(check->why));
    add_renewal(&renewal, check);
    if (check->status != CHECK_PASSED)
        put(object, "renew", text_value(buf_span(&renewal)));
    return object;
}

static void add_check(struct model *model, const struct check *check)
{
    bool has_passed = check->status == CHECK_PASSED;
    AUTO_BUF struct buf text = {0}, renewal = {0};

    buf_add_str(&text, "Check ");
    add_quote(&text, span_str(check->wanted->command));
    buf_add_byte(&text, ' ');
    add_check_outcome(&text, check);
    if (check->attempt.seq)
        buf_format(&text, " (run %zu)", check->run + 1);
    if (!has_passed) {
        buf_add_str(&text, ". To renew it: ");
        add_renewal(&renewal, check);
        move_quote(&text, &renewal);
    }
    add_item(model, TOPIC_CHECKS,
             (struct item){has_passed ? LEVEL_NOTE : LEVEL_ERROR,
                           .file = SPAN_LITERAL(TRUSTED_REQUIREMENTS), .run = check->run + 1,
                           check->attempt.seq},
             &text);
}

static void add_changed_tests(struct model *model, const struct checks *checks)
{
    json_t *list = put(model->data, "changed_tests", json_array());
    size_t count = checks->changed_tests.len;
    AUTO_BUF struct buf text = {0};

    buf_format(&text, "This request changes %zu file%s that may decide what is tested", count,
               plural(count));
    for (size_t i = 0; i < count; i++) {
        append(list, text_value(checks->changed_tests.at[i]));
        if (i >= MAX_LISTED)
            continue;
        buf_add_str(&text, i ? ", " : ": ");
        add_quote(&text, checks->changed_tests.at[i]);
    }
    buf_add_str(&text, count > MAX_LISTED ? " and more" : "");
    if (count)
        add_item(model, TOPIC_CHECKS,
                 (struct item){LEVEL_WARNING, .file = checks->changed_tests.at[0]}, &text);
}

void add_checks(struct model *model, struct buf *headline)
{
    const struct checks *checks = &model->proposal->checks;
    json_t *list = put(model->data, "checks", json_array());
    size_t passed = 0;

    FOR_EACH(check, &checks->list) {
        append(list, check_value(&model->proposal->range, check));
        add_check(model, check);
        passed += check->status == CHECK_PASSED;
    }
    add_changed_tests(model, checks);
    if (checks->list.len)
        buf_format(headline, "; %zu of %zu checks passed", passed, checks->list.len);
    if (passed)
        model->sections[TOPIC_CHECKS].remark =
            "A pass shows that the command exited 0 on this content. The run could change the "
            "tests, their variables and what git ignores.";
}

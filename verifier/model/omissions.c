/* The runs that are not attached, or not witnessed. */
#include "common/clock.h"
#include "verifier/model/build.h"

static void add_finding(struct model *model, bool is_excused, struct buf *text)
{
    bool fails = model->terms->requirements.needs_all_runs && !is_excused;

    buf_add_str(text, is_excused ? " (excused)" : "");
    add_item(model, fails ? TOPIC_PROBLEMS : TOPIC_FLAGS,
             (struct item){fails ? LEVEL_ERROR : LEVEL_WARNING, .rank = fails ? 2 : 0,
                           .file = SPAN_LITERAL(ATTACHED_LOGS)},
             text);
}

/* Where nobody asks for a witness, only a ledger that contradicts a log is news. */
static void add_unwitnessed(struct model *model, const struct attached_run *run, json_t *list)
{
    AUTO_BUF struct buf text = {0};

    append(list, json_pack("{s:o, s:s}", "id", text_value(run->id), "reason",
                           witnessing_text(run->witnessing)));
    if (!model->terms->requirements.needs_all_runs && run->witnessing < ENTRY_MISSING)
        return;
    buf_format(&text, "Run %zu, ", run->run + 1);
    add_quote(&text, run->id);
    buf_format(&text, ", is not witnessed: %s", witnessing_text(run->witnessing));
    add_finding(model, run->is_excused, &text);
}

void add_omissions(struct model *model, struct buf *headline)
{
    const struct omissions *omissions = &model->proposal->omissions;
    json_t *omitted = put(model->data, "omitted", json_array());
    json_t *unwitnessed = put(model->data, "unwitnessed", json_array());
    AUTO_BUF struct buf text = {0};

    FOR_EACH(run, &omissions->omitted) {
        append(omitted, json_pack("{s:o, s:o, s:b}", "id", text_value(run->id), "started",
                                  time_value(run->started), "excused", run->is_excused));
        buf_format(&text, "The run of %s, ", time_short(run->started).text);
        add_quote(&text, run->id);
        buf_add_str(&text, ", belongs to this request and is not attached");
        add_finding(model, run->is_excused, &text);
    }
    FOR_EACH(run, &omissions->attached)
        if (run->witnessing != WITNESSED)
            add_unwitnessed(model, run, unwitnessed);
    if (omissions->omitted.len)
        buf_format(headline, "; %zu run%s left out", omissions->omitted.len,
                   plural(omissions->omitted.len));
}

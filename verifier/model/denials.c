/* What the runs were refused. */
#include "verifier/model/build.h"

#define MAX_DENIAL_ITEMS ((size_t)100) /* of one log */

static const struct {
    const char *of_item, *of_details;
} titles[] = {
    [CONCERN_CREDENTIAL] = {"Credential", "Credentials"},
    [CONCERN_PIN] = {"Write to a pin", "Writes to pins"},
    [CONCERN_CODE] = {"Code", "Code"},
    [CONCERN_HOST] = {"Host", "Hosts"},
    [CONCERN_OTHER] = {"Other", "Other"},
};

static json_t *denials_value(const struct summary *summary)
{
    json_t *denials = json_array();

    FOR_EACH(group, &summary->denials.groups) {
        json_t *object = append(denials, json_object());

        put(object, "op", json_string(op_name(group->op)));
        put(object, "target", group->withheld ? json_null() : text_value(group->target));
        if (group->to.len)
            put(object, "to", text_value(group->to));
        put(object, "code", group->code.len ? text_value(group->code) : json_null());
        put(object, "reason", text_value(group->reason));
        put(object, "program", path_value(group->program));
        put(object, "concern", json_string(concern_name(group->concern)));
        put(object, "first_seq", number_value(group->first_seq));
        put(object, "count", number_value(group->count));
    }
    return denials;
}

static void add_denial_lines(struct log_builder *self, const struct denial_group *group)
{
    add_denial_text(add_line(self, PART_DENIALS, "    "), group);
    struct buf *line = add_line(self, PART_DENIALS, "        ");

    if (group->program) {
        buf_add_str(line, "by ");
        add_file_path(line, group->program);
    } else {
        buf_add_str(line, group->first_seq == 1 ? "at launch" : "by an unknown program");
    }
    buf_add_str(line, ": ");
    buf_add(line, group->reason);
}

static void add_details(struct log_builder *self, const struct denials *denials)
{
    denial_lines lines = {0};
    uint64_t left = denials_rank(denials, MAX_DETAILS, &lines);

    add_line(self, PART_DENIALS, "Refused: %" PRIu64, denials->total);
    FOR_EACH(line, &lines) {
        if (line == lines.at || line->concern != line[-1].concern)
            add_line(self, PART_DENIALS, "  %s: %" PRIu64, titles[line->concern].of_details,
                     denials->by_concern[line->concern]);
        add_denial_lines(self, line);
    }
    free(lines.at);
    add_omitted(self, PART_DENIALS, left);
    if (denials->habits.len)
        add_harmless_text(add_line(self, PART_DENIALS, "  "), denials);
}

/* If an earlier run has the same denial, its item only counts this run. */
static void add_denial_item(struct log_builder *self, const struct denial_group *line)
{
    struct section *section = &self->model->sections[TOPIC_DENIALS];

    buf_format(&self->text, "%s: ", titles[line->concern].of_item);
    add_denial_text(&self->foreign, line);
    move_quote(&self->text, &self->foreign);
    if (line->program) {
        buf_add_str(&self->text, " by ");
        add_file_path(&self->foreign, line->program);
        move_quote(&self->text, &self->foreign);
    }
    const size_t *known = table_get(&self->model->denials, buf_span(&self->text));
    enum level level = line->concern == CONCERN_OTHER ? LEVEL_NOTE : LEVEL_WARNING;

    if (known && section->items.at[*known].last_run != self->entry->number) {
        section->items.at[*known].more_runs++;
        section->items.at[*known].last_run = self->entry->number;
        buf_truncate(&self->text, 0);
        return;
    }
    if (section->counts[level] < MAX_ITEMS)
        table_set(&self->model->denials, buf_span(&self->text), section->items.len);
    buf_format(&self->text, ", in run %zu", self->entry->number);
    add_item(self->model, TOPIC_DENIALS,
             (struct item){level, (int)line->concern, .file = span_str(self->entry->path),
                           .last_run = self->entry->number, self->entry->number, line->first_seq},
             &self->text);
}

void add_denials(struct log_builder *self)
{
    const struct denials *denials = &self->summary->denials;
    denial_lines lines = {0};

    if (self->model->with_lists)
        put(self->run, "denials", denials_value(self->summary));
    add_details(self, denials);
    self->model->sections[TOPIC_DENIALS].omitted += denials_rank(denials, MAX_DENIAL_ITEMS, &lines);
    self->model->credential_attempts += denials->by_concern[CONCERN_CREDENTIAL];
    self->model->harmless += denials->by_concern[CONCERN_HARMLESS];
    FOR_EACH(line, &lines)
        add_denial_item(self, line);
    free(lines.at);
}

void finish_denials(struct model *model)
{
    struct section *section = &model->sections[TOPIC_DENIALS];
    AUTO_BUF struct buf text = {0};

    FOR_EACH(item, &section->items) {
        if (!item->more_runs)
            continue;
        buf_format(&text, "%s and %zu more", item->text, item->more_runs);
        item->text = keep_text(model, &text);
    }
    if (!model->harmless)
        return;
    buf_format(&text, "%" PRIu64 " harmless refusal%s left out.", model->harmless,
               model->harmless == 1 ? " is" : "s are");
    section->remark = keep_text(model, &text);
}

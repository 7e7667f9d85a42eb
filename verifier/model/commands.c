/* What the agent chose to run. */
#include <ctype.h>

#include "verifier/model/build.h"

#define MAX_COMMAND_DETAILS ((size_t)5)
#define MAX_COMMAND_ITEMS ((size_t)500) /* of one log */
#define MAX_TEXT_SHOWN ((size_t)200)

static json_t *commands_value(const struct commands *commands)
{
    json_t *list = json_array();

    FOR_EACH(line, &commands->lines) {
        json_t *object = append(list, json_object());

        put(object, "command", text_value(line->text));
        if (line->exit.how_case != ENCLOG__EXIT__HOW__NOT_SET)
            put_exit(object, &line->exit);
        put(object, "built", json_boolean(line->is_built));
        put(object, "first_seq", number_value(line->first_seq));
        put(object, "count", number_value(line->count));
    }
    return list;
}

static void add_shortened(struct buf *out, const struct command_line *line)
{
    buf_add(out, line->text);
    shorten_line(out, MAX_TEXT_SHOWN);
}

static void add_details(struct log_builder *self, const struct commands *commands)
{
    uint64_t left = commands->total;

    add_line(self, PART_COMMANDS, "Commands: %" PRIu64 ", %" PRIu64 " failed", commands->total,
             commands->failed);
    for (size_t i = 0; i < commands->lines.len && i < MAX_COMMAND_DETAILS; i++) {
        struct buf *text = add_line(self, PART_COMMANDS, "  ");

        add_command_ending(text, &commands->lines.at[i]);
        buf_add_str(text, ": ");
        add_shortened(text, &commands->lines.at[i]);
        left -= commands->lines.at[i].count;
    }
    if (left)
        add_line(self, PART_COMMANDS, "  and %" PRIu64 " more; see --format html or json", left);
}

static void add_command_item(struct log_builder *self, const struct command_line *line)
{
    add_shortened(&self->foreign, line);
    add_command_ending(&self->text, line);
    self->text.data[0] = (uint8_t)toupper(self->text.data[0]);
    buf_add_str(&self->text, ": ");
    move_quote(&self->text, &self->foreign);
    buf_format(&self->text, ", in run %zu", self->entry->number);
    add_item(self->model, TOPIC_COMMANDS,
             (struct item){LEVEL_NOTE, command_rank(line), .file = span_str(self->entry->path),
                           .run = self->entry->number, line->first_seq},
             &self->text);
}

void add_commands(struct log_builder *self)
{
    const struct commands *commands = &self->summary->commands;
    struct section *section = &self->model->sections[TOPIC_COMMANDS];

    if (self->model->with_lists)
        put(self->run, "commands", commands_value(commands));
    if (commands->total)
        add_details(self, commands);
    section->omitted += commands->unlisted;
    for (size_t i = 0; i < commands->lines.len; i++) {
        if (i < MAX_COMMAND_ITEMS)
            add_command_item(self, &commands->lines.at[i]);
        else
            section->omitted++;
    }
}

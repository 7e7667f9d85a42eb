#include "audit/summary/commands.h"

#include <inttypes.h>
#include <stdlib.h>

#include "audit/summary/shell.h"
#include "audit/summary/words.h"
#include "common/escape.h"
#include "common/path.h"

#define NAMING_WORDS 3 /* as in "env node PROGRAM" */

/* The run's command, or a child of it. Deeper ones are part of a command, and are not watched. */
struct watched_process {
    bool starts_commands; /* the run's command, or a further program of the agent */
    bool is_first;
    struct buf text; /* empty unless it is listed */
    bool is_built;
    uint64_t seq;
};

static bool is_among(struct span word, const char *list)
{
    for (struct span rest = span_str(list), known; span_take_word(&rest, &known);)
        if (span_equal(word, known))
            return true;
    return false;
}

static struct span argument(struct span argv, size_t number)
{
    struct span word = {0};

    for (size_t i = 0; i <= number; i++)
        if (!span_take_until(&argv, '\0', &word))
            return SPAN_LITERAL("");
    return word;
}

static bool is_agent(const struct event *event, struct span argv)
{
    static const char agents[] = "claude claude.exe codex gemini opencode opencode.exe "
                                 "codex-code-mode-host codex-linux-sandbox";
    struct span program = span_name(event->program->path);
    size_t words = is_among(program, "env node bun") ? NAMING_WORDS : 1;

    for (size_t i = 0; i < words; i++)
        if (is_among(span_name(argument(argv, i)), agents))
            return true;
    return span_is(program, "codex") && span_is(argument(argv, 0), "/proc/self/exe");
}

/* An agent gives its model's commands to a shell. These it starts itself, to look around. */
static bool is_own_tool(const struct event *event, struct span argv)
{
    static const char tools[] =
        "git rg ps pgrep getconf uname which lsb_release gsettings xdg-mime enclos";
    const struct log_file *script = event->scripts[0];

    return event->program->pin && (!script || script->pin) &&
           is_among(span_name(script ? script->path : argument(argv, 0)), tools);
}

static void classify(const struct commands *commands, struct watched_process *process,
                     const struct event *event)
{
    struct span argv = event->text ? field_span(event->text->argv) : SPAN_LITERAL(""), script;

    process->starts_commands = false;
    if (!event->text)
        buf_add_str(&process->text, WITHHELD_TEXT);
    else if (event->program->pin && is_shell_name(span_name(event->program->path)) &&
             shell_find_script(argv, &script))
        process->starts_commands = shell_unwrap(script, &process->text) == SCRIPT_PRELUDE;
    else if (event->program->pin && is_agent(event, argv))
        process->starts_commands = true;
    else if (!commands->has_agent || !is_own_tool(event, argv))
        add_command_line(&process->text, argv);
    shorten_line(&process->text, MAX_COMMAND_SIZE);
    process->is_built = !event->program->pin;
    process->seq = event->seq;
}

static struct watched_process *find(const struct commands *commands, uint32_t pid)
{
    const size_t *slot = table_get(&commands->slots, SPAN_OF(pid));

    return slot && *slot ? &commands->processes.at[*slot - 1] : NULL;
}

static struct watched_process *watch(struct commands *commands, uint32_t pid)
{
    size_t slot = commands->free_slots.len ? commands->free_slots.at[--commands->free_slots.len]
                                           : commands->processes.len;

    if (slot == commands->processes.len)
        VEC_PUSH(&commands->processes, (struct watched_process){0});
    table_set(&commands->slots, SPAN_OF(pid), slot + 1);
    return &commands->processes.at[slot];
}

static void add_first(struct commands *commands, const struct event *event)
{
    struct watched_process *process = watch(commands, event->body->pid);

    classify(commands, process, event);
    commands->has_agent = process->starts_commands;
    process->is_first = process->starts_commands = true;
}

static void add_exec(struct commands *commands, const struct event *event)
{
    const Enclog__Exec *exec = event->body->exec;
    struct watched_process *process = find(commands, event->body->pid);
    const struct watched_process *parent =
        find(commands, exec->has_ancestor ? exec->ancestor : exec->ppid);

    if (!commands->processes.len)
        add_first(commands, event);
    else if (process && process->is_first)
        commands->has_agent |= event->text && is_agent(event, field_span(event->text->argv));
    else if (process ? process->starts_commands : parent && parent->starts_commands)
        classify(commands, process ?: watch(commands, event->body->pid), event);
}

static bool command_has_failed(const struct command_line *line)
{
    return line->exit.how_case != ENCLOG__EXIT__HOW_STATUS || line->exit.status;
}

static void add_key(struct buf *key, const struct command_line *line, const Enclog__Exit *exit)
{
    buf_add_byte(key, (uint8_t)exit->how_case);
    buf_add_be32(key, exit->status);
    buf_add_byte(key, line->is_built);
    buf_add(key, line->text);
}

static void add_line(struct commands *commands, struct command_line line)
{
    AUTO_BUF struct buf key = {0};
    bool has_failed = command_has_failed(&line);

    add_key(&key, &line, &line.exit);
    const size_t *number = table_get(&commands->numbers, buf_span(&key));

    commands->total++;
    commands->failed += has_failed;
    if (number) {
        commands->lines.at[*number].count++;
        commands->lines.at[*number].last_seq = line.last_seq;
    } else if (commands->listed[has_failed]++ < MAX_COMMAND_LINES) {
        table_set(&commands->numbers, buf_span(&key), commands->lines.len);
        line.text = arena_span(&commands->memory, line.text);
        VEC_PUSH(&commands->lines, line);
    } else {
        commands->unlisted++;
    }
}

static void end_process(struct commands *commands, struct watched_process *process,
                        Enclog__Exit exit, uint64_t seq)
{
    if (process->text.len)
        add_line(commands, (struct command_line){buf_span(&process->text), exit, process->is_built,
                                                 .first_seq = process->seq, seq, .count = 1});
    buf_free(&process->text);
    *process = (struct watched_process){0};
}

void commands_add(struct commands *commands, const struct event *event)
{
    uint32_t pid = event->body->pid;

    if (event->body->kind_case == ENCLOG__EVENT__KIND_EXEC) {
        add_exec(commands, event);
        return;
    }
    struct watched_process *process = find(commands, pid);

    if (!process)
        return;
    end_process(commands, process, *event->body->exit, event->seq);
    table_set(&commands->slots, SPAN_OF(pid), 0);
    VEC_PUSH(&commands->free_slots, (size_t)(process - commands->processes.at));
}

int command_rank(const struct command_line *line)
{
    return command_has_failed(line) ? line->passed_later : 2;
}

static int compare_lines(const void *a, const void *b)
{
    const struct command_line *left = a, *right = b;

    return command_rank(left) - command_rank(right) ?: left->first_seq < right->first_seq ? -1 : 1;
}

void commands_finish(struct commands *commands)
{
    Enclog__Exit unknown = ENCLOG__EXIT__INIT, success = {.how_case = ENCLOG__EXIT__HOW_STATUS};
    AUTO_BUF struct buf key = {0};

    FOR_EACH(process, &commands->processes)
        end_process(commands, process, unknown, UINT64_MAX);
    FOR_EACH(line, &commands->lines) {
        buf_truncate(&key, 0);
        add_key(&key, line, &success);
        const size_t *number = table_get(&commands->numbers, buf_span(&key));

        line->passed_later = number && commands->lines.at[*number].last_seq > line->last_seq;
    }
    if (commands->lines.len)
        qsort(commands->lines.at, commands->lines.len, sizeof(*commands->lines.at), compare_lines);
}

void commands_free(struct commands *commands)
{
    FOR_EACH(process, &commands->processes)
        buf_free(&process->text);
    free(commands->processes.at);
    free(commands->free_slots.at);
    free(commands->lines.at);
    table_free(&commands->slots);
    table_free(&commands->numbers);
    arena_free(&commands->memory);
}

void add_command_ending(struct buf *out, const struct command_line *line)
{
    if (line->exit.how_case == ENCLOG__EXIT__HOW__NOT_SET)
        buf_add_str(out, "end unknown");
    else
        add_exit(out, &line->exit);
    if (line->count > 1)
        buf_format(out, ", %" PRIu64 " times", line->count);
    buf_add_str(out, line->passed_later ? ", later exit 0" : "");
    buf_add_str(out, line->is_built ? ", built code" : "");
}

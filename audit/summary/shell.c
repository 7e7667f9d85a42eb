#include "audit/summary/shell.h"

#define BLANKS " \t"
#define OPERATORS "\n|&;<>()$`*?[{"

static bool take_single_quoted(struct span *text, struct buf *word)
{
    struct span part;

    if (!span_has(*text, '\'') || !span_take_until(text, '\'', &part))
        return false;
    buf_add(word, part);
    return true;
}

static bool take_double_quoted(struct span *text, struct buf *word)
{
    for (struct span byte; span_take(text, 1, &byte);) {
        if (span_is(byte, "\""))
            return true;
        if (span_is(byte, "$") || span_is(byte, "`"))
            return false;
        if (span_is(byte, "\\") && text->len && span_has(SPAN_LITERAL("\"\\$`"), text->data[0]) &&
            !span_take(text, 1, &byte))
            return false;
        buf_add(word, byte);
    }
    return false;
}

static bool take_part(struct span *text, struct buf *word)
{
    struct span byte;

    if (!span_take(text, 1, &byte) || span_has(SPAN_LITERAL(OPERATORS), byte.data[0]))
        return false;
    if (span_is(byte, "'"))
        return take_single_quoted(text, word);
    if (span_is(byte, "\""))
        return take_double_quoted(text, word);
    if (span_is(byte, "\\") && !span_take(text, 1, &byte))
        return false;
    buf_add(word, byte);
    return true;
}

bool shell_take_word(struct span *text, struct buf *word)
{
    struct span rest = *text = span_trim(*text);

    if (!rest.len || rest.data[0] == '#' || rest.data[0] == '~')
        return false;
    while (rest.len && !span_has(SPAN_LITERAL(BLANKS), rest.data[0]))
        if (!take_part(&rest, word))
            return false;
    *text = rest;
    return true;
}

bool is_shell_name(struct span name)
{
    static const char *const names[] = {"sh", "bash", "dash", "zsh", "ksh", "ash", "fish"};

    FOR_EACH_IN_ARRAY(known, names)
        if (span_is(name, *known))
            return true;
    return false;
}

bool shell_find_script(struct span argv, struct span *script)
{
    bool has_option = false;

    if (!span_take_until(&argv, '\0', script))
        return false;
    while (span_take_until(&argv, '\0', script)) {
        if (!span_starts(*script, SPAN_LITERAL("-")))
            return has_option;
        has_option |= !span_starts(*script, SPAN_LITERAL("--")) && span_has(*script, 'c');
    }
    return false;
}

/* Drops all up to the end of the mark's first occurrence. */
static bool skip_past(struct span *text, struct span mark)
{
    const uint8_t *at = text->len ? memmem(text->data, text->len, mark.data, mark.len) : NULL;
    struct span dropped;

    return at && span_take(text, (size_t)(at - text->data) + mark.len, &dropped);
}

/* "... && eval 'COMMAND' < /dev/null && pwd -P >| FILE" */
static bool unwrap_claude(struct span script, struct buf *command)
{
    struct span file;

    if (!skip_past(&script, SPAN_LITERAL("&& eval ")) || !shell_take_word(&script, command))
        return false;
    if (!span_skip(&script, SPAN_LITERAL(" < /dev/null")))
        span_skip(&script, SPAN_LITERAL(" \\< /dev/null"));
    return span_skip(&script, SPAN_LITERAL(" && pwd -P >| ")) && span_take_word(&script, &file) &&
           !script.len;
}

static bool unwrap_gemini(struct span script, struct buf *command)
{
    struct span end = SPAN_LITERAL("\n)\n__code=$?\nexit $__code");

    if (!span_starts(script, SPAN_LITERAL("shopt -u promptvars ")) ||
        !skip_past(&script, SPAN_LITERAL("' EXIT\n")) || !span_ends(script, end))
        return false;
    buf_add(command, span_head(script, script.len - end.len));
    return true;
}

/* Snapshots of the user's shell, searches for an editor, and hooks that tell of the run. */
static bool is_housekeeping(struct span script)
{
    static const struct {
        const char *start, *mark;
    } kinds[] = {
        {"{ 'eval' 'case ", "} && env"},       {"\n", "SNAPSHOT_FILE="},
        {"SNAPSHOT_FILE=", "# Snapshot file"}, {"if [ ", "# Snapshot file"},
        {"set -e; . \"", "/shell_snapshots/"}, {"enclos status --hook ", ""},
        {"enclos refusals --hook ", ""},       {"command -v ", ""},
        {"ps -o ppid=,command= -p ", ""},
    };

    if (span_is(script, "ps -o comm= -p $PPID"))
        return true;
    FOR_EACH_IN_ARRAY(kind, kinds)
        if (span_starts(script, span_str(kind->start)) &&
            (*kind->mark ? span_contains(script, span_str(kind->mark))
                         : !strpbrk((const char *)script.data, OPERATORS)))
            return true;
    return false;
}

enum script_kind shell_unwrap(struct span script, struct buf *command)
{
    size_t start = command->len;

    if (unwrap_claude(script, command))
        return SCRIPT_COMMAND;
    buf_truncate(command, start);
    if (unwrap_gemini(script, command))
        return SCRIPT_COMMAND;
    if (span_starts(script, SPAN_LITERAL("__CODEX_SNAPSHOT")) &&
        span_contains(script, SPAN_LITERAL("\nexec '")))
        return SCRIPT_PRELUDE;
    if (is_housekeeping(script))
        return SCRIPT_HOUSEKEEPING;
    buf_add(command, script);
    return SCRIPT_COMMAND;
}

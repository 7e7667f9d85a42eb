#include "launcher/managers/config.h"

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/file.h"

struct parser {
    config_entries *entries;
    const char *path;
    size_t line;
    enum dialect dialect;
    struct span section;
    bool has_value; /* that an indented line would continue */
};

bool config_read(const char *path, struct buf *text)
{
    int error = read_regular_file(path, MAX_TOOL_CONFIG_SIZE, text);

    if (error == -EFBIG)
        note("warning: %s is larger than %d MiB, so the run does not get its settings", path,
             MAX_CONFIG_MIB);
    return !error;
}

static bool starts_with_any(struct span text, const char *bytes)
{
    return text.len && span_has(span_str(bytes), text.data[0]);
}

/* Takes the bytes before the first of these, and leaves that one. */
static struct span take_before(struct span *in, const char *ends)
{
    struct span all = *in, byte;

    while (!starts_with_any(*in, ends) && span_take(in, 1, &byte))
        continue;
    return span_head(all, all.len - in->len);
}

static bool take_quoted(struct span *in, struct span *value)
{
    struct span quote;

    return starts_with_any(*in, "\"'") && span_take(in, 1, &quote) &&
           span_has(*in, quote.data[0]) && span_take_until(in, quote.data[0], value);
}

static void add_name_part(struct buf *name, struct span part)
{
    if (name->len && part.len)
        buf_add_byte(name, '.');
    for (size_t i = 0; i < part.len; i++)
        if (!span_has(SPAN_LITERAL("\"' \t"), part.data[i]))
            buf_add_byte(name, part.data[i]);
}

static void add_entry(struct parser *parser, struct span table, struct span key, struct span value)
{
    AUTO_BUF struct buf name = {0};

    add_name_part(&name, parser->section);
    add_name_part(&name, table);
    add_name_part(&name, key);
    /* pip takes index_url for index-url. */
    for (size_t i = 0; parser->dialect == DIALECT_PIP && i < name.len; i++)
        name.data[i] = name.data[i] == '_' ? '-' : name.data[i];
    VEC_PUSH(parser->entries,
             (struct config_entry){xstrdup(buf_str(&name)), xmemdup(value.data, value.len),
                                   xformat("%s:%zu", parser->path, parser->line)});
    parser->has_value = true;
}

static void parse_toml_value(struct parser *parser, struct span key, struct span rest)
{
    struct span value, inner;

    if (take_quoted(&rest, &value)) {
        add_entry(parser, SPAN_LITERAL(""), key, value);
        return;
    }
    for (const char *lead = "{"; span_skip(&rest, span_str(lead)); lead = ",") {
        if (!span_take_until(&rest, '=', &inner))
            return;
        rest = span_trim(rest);
        if (take_quoted(&rest, &value))
            add_entry(parser, key, inner, value);
        take_before(&rest, ",");
    }
}

static void parse_assignment(struct parser *parser, struct span line)
{
    struct span key = take_before(&line, parser->dialect == DIALECT_PIP ? "=:" : "="), value;

    if (!span_take(&line, 1, &value))
        return;
    line = span_trim(line);
    if (parser->dialect == DIALECT_TOML)
        parse_toml_value(parser, key, line);
    else if (parser->dialect == DIALECT_PIP)
        add_entry(parser, SPAN_LITERAL(""), key, line);
    else
        add_entry(parser, SPAN_LITERAL(""), key,
                  take_quoted(&line, &value) ? value : span_trim(take_before(&line, ";#")));
}

static void continue_value(struct parser *parser, struct span more)
{
    struct config_entry *last = &parser->entries->at[parser->entries->len - 1];
    AUTO_FREE char *before = last->value;

    last->value =
        xformat("%s%s%.*s", before, *before ? " " : "", (int)more.len, (const char *)more.data);
}

void config_parse(config_entries *entries, const char *path, struct span text, enum dialect dialect)
{
    struct parser parser = {entries, path, .dialect = dialect};

    for (struct span raw; span_take_until(&text, '\n', &raw);) {
        struct span line = span_trim(span_head(raw, raw.len - span_ends(raw, SPAN_LITERAL("\r"))));

        parser.line++;
        if (!line.len || starts_with_any(line, "#;") || span_has(line, '\0'))
            continue;
        if (dialect == DIALECT_PIP && parser.has_value && starts_with_any(raw, " \t")) {
            continue_value(&parser, line);
            continue;
        }
        parser.has_value = false;
        if (span_skip(&line, SPAN_LITERAL("[")))
            parser.section = take_before(&line, "]");
        else
            parse_assignment(&parser, line);
    }
}

void config_add_variable(config_entries *entries, const char *name, const char *variable)
{
    const char *value = getenv(variable);

    if (value && *value)
        VEC_PUSH(entries,
                 (struct config_entry){xstrdup(name), xstrdup(value), xformat("$%s", variable)});
}

const struct config_entry *config_find(const config_entries *entries, const char *name)
{
    for (size_t i = entries->len; i--;)
        if (strcmp(entries->at[i].name, name) == 0)
            return &entries->at[i];
    return NULL;
}

void config_free(config_entries *entries)
{
    FOR_EACH(entry, entries) {
        free(entry->name);
        free(entry->value);
        free(entry->origin);
    }
    free(entries->at);
    *entries = (config_entries){0};
}

#include "launcher/policy/path_pattern.h"

#include <fnmatch.h>

#include "common/cleanup.h"
#include "common/path.h"

#define WILDCARDS "*?["
#define ANY_DEPTH "**"

static bool has_wildcard(struct span name)
{
    for (size_t i = 0; i < name.len; i += name.data[i] == '\\' ? 2 : 1)
        if (span_has(SPAN_LITERAL(WILDCARDS), name.data[i]))
            return true;
    return false;
}

static void add_unquoted(struct buf *out, struct span name)
{
    for (size_t i = 0; i < name.len; i++) {
        i += name.data[i] == '\\' && i + 1 < name.len;
        buf_add_byte(out, name.data[i]);
    }
}

void path_pattern_quote(struct buf *out, const char *path)
{
    for (; *path; path++) {
        if (strchr(WILDCARDS "\\", *path))
            buf_add_byte(out, '\\');
        buf_add_byte(out, (uint8_t)*path);
    }
}

struct path_pattern path_pattern_parse(const char *text)
{
    struct path_pattern pattern = {0};
    AUTO_BUF struct buf base = {0};

    for (struct span rest = span_str(text), name; span_take_until(&rest, '/', &name);) {
        if (!name.len || span_is(name, "."))
            continue;
        if (pattern.names.len || has_wildcard(name)) {
            VEC_PUSH(&pattern.names, xmemdup(name.data, name.len));
        } else {
            buf_add_byte(&base, '/');
            add_unquoted(&base, name);
        }
    }
    pattern.base = xstrdup(base.len ? buf_str(&base) : "/");
    return pattern;
}

char *path_pattern_text(const struct path_pattern *pattern)
{
    AUTO_BUF struct buf text = {0};

    path_pattern_quote(&text, pattern->base);
    FOR_EACH(name, &pattern->names)
        buf_format(&text, "%s%s", text.len > 1 ? "/" : "", *name);
    return xstrdup(buf_str(&text));
}

void path_pattern_free(struct path_pattern *pattern)
{
    free(pattern->base);
    strings_free(&pattern->names);
}

char *path_pattern_problem(const char *typed)
{
    struct path_pattern pattern = path_pattern_parse(typed);
    const char *problem = NULL;

    FOR_EACH(name, &pattern.names)
        if (strcmp(*name, "..") == 0)
            problem = "'..' cannot follow a wildcard; name the directory itself";
    if (pattern.names.len > MAX_PATTERN_NAMES)
        problem = "a pattern can have " TEXT_OF(
            MAX_PATTERN_NAMES) " names from its first "
                               "wildcard on; '**' stands for any number";
    if (!*typed)
        problem = "the pattern is empty; give a name such as .env, or a path";
    path_pattern_free(&pattern);
    return problem ? xstrdup(problem) : NULL;
}

char *path_pattern_locate(const char *typed, const char *base, const char *workspace,
                          const char *home)
{
    size_t len = strcspn(typed, "/");
    AUTO_FREE char *first = xmemdup(typed, len);
    bool is_bare = !typed[len + strspn(typed + len, "/")] && !name_is_dots(first);
    AUTO_BUF struct buf text = {0};

    if (!len)
        return xstrdup(typed);
    if (strcmp(first, "~") == 0) {
        path_pattern_quote(&text, home);
        return xformat("%s%s", buf_str(&text), typed + len);
    }
    path_pattern_quote(&text, is_bare ? workspace : base);
    return xformat("%s/%s%s", buf_str(&text), is_bare ? ANY_DEPTH "/" : "", typed);
}

/* A set of positions in the pattern's names, so that no path makes the match backtrack. */
typedef uint64_t positions;

static positions position(size_t index)
{
    return UINT64_C(1) << index;
}

static bool is_any_depth(const struct path_pattern *pattern, size_t index)
{
    return strcmp(pattern->names.at[index], ANY_DEPTH) == 0;
}

static positions with_skips(const struct path_pattern *pattern, positions at)
{
    for (size_t i = 0; i < pattern->names.len; i++)
        if ((at & position(i)) && is_any_depth(pattern, i))
            at |= position(i + 1);
    return at;
}

/* A name also matches itself, as in the "[id]" that web frameworks give to directories. */
static positions advance(const struct path_pattern *pattern, positions at, struct span name)
{
    char text[PATH_MAX];
    positions next = 0;

    name = span_head(name, sizeof(text) - 1);
    memcpy(text, name.data, name.len);
    text[name.len] = '\0';
    for (size_t i = 0; i < pattern->names.len; i++) {
        if (!(at & position(i)))
            continue;
        if (is_any_depth(pattern, i))
            next |= position(i);
        else if (fnmatch(pattern->names.at[i], text, 0) == 0 || span_is(name, pattern->names.at[i]))
            next |= position(i + 1);
    }
    return with_skips(pattern, next);
}

enum match path_pattern_match(const struct path_pattern *pattern, struct span path)
{
    struct span base = span_str(pattern->base);
    positions at = with_skips(pattern, position(0)), end = position(pattern->names.len);
    bool is_spelled_out = true;
    size_t depth = 0;

    if (!span_within(path, base))
        return path.len && span_within(base, path) ? MATCH_ON_THE_WAY : MATCH_NONE;
    span_skip(&path, base);
    for (struct span name; at && !(at & end) && span_take_until(&path, '/', &name);) {
        if (!name.len)
            continue;
        is_spelled_out = is_spelled_out && !is_any_depth(pattern, depth++);
        at = advance(pattern, at, name);
    }
    if (at & end)
        return MATCH_WHOLE;
    if (!at)
        return MATCH_NONE;
    return is_spelled_out ? MATCH_ON_THE_WAY : MATCH_BELOW;
}

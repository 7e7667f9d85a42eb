#include "launcher/agent/source.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <linux/openat2.h>

#include "audit/summary/concern.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/file.h"
#include "common/links.h"
#include "common/path.h"
#include "launcher/policy/trusted.h"

char *source_directory(const char *from, const char *home)
{
    struct span rest = span_str(from), variable, fallback;
    AUTO_FREE char *path = NULL;

    if (span_skip(&rest, SPAN_LITERAL("${")) && span_take_until(&rest, ':', &variable) &&
        span_skip(&rest, SPAN_LITERAL("-")) && span_take_until(&rest, '}', &fallback)) {
        AUTO_FREE char *name = xmemdup(variable.data, variable.len);
        const char *value = getenv(name);
        struct span start = value && *value ? span_str(value) : fallback;

        start.len -= start.len > 1 && span_ends(start, SPAN_LITERAL("/"));
        path = xformat("%.*s%.*s", (int)start.len, (const char *)start.data, (int)rest.len,
                       (const char *)rest.data);
    }
    AUTO_FREE char *expanded = expand_home(path ?: from, home);

    return expanded[0] == '/' ? xstrdup(expanded) : NULL;
}

/* Not glob(3), since the directory's own name may look like a pattern. */
static void list_below(const char *top, const char *prefix, struct span pattern, strings *names)
{
    AUTO_STRINGS strings found = {0};
    struct span step;

    if (!span_take_until(&pattern, '/', &step))
        return;
    AUTO_FREE char *wanted = xmemdup(step.data, step.len), *directory = path_join(top, prefix);

    if (!strpbrk(wanted, "*?["))
        VEC_PUSH(&found, xstrdup(wanted));
    else if (!list_directory(AT_FDCWD, directory, &found))
        strings_sort(&found);
    FOR_EACH(name, &found) {
        AUTO_FREE char *path = xformat("%s%s%s", prefix, *name, pattern.len ? "/" : "");
        AUTO_FREE char *whole = path_join(top, path);

        if (fnmatch(wanted, *name, FNM_PERIOD) != 0 || access(whole, F_OK) < 0)
            continue;
        if (pattern.len)
            list_below(top, path, pattern, names);
        else
            VEC_PUSH(names, xstrdup(path));
    }
}

void source_list(const struct source *source, const char *words, strings *names)
{
    for (struct span rest = span_str(words), pattern; span_take_word(&rest, &pattern);)
        list_below(source->directory, "", pattern, names);
}

struct route {
    const struct setup *setup;
    bool is_planted; /* perhaps */
};

static void note_link(void *context, const char *link)
{
    struct route *route = context;
    const struct setup *setup = route->setup;

    route->is_planted |=
        runs_could_write(&setup->policy, (struct sources){&setup->places, setup->workspace}, link);
}

/* Agents share instructions and skills by links into each other's directories. */
static bool is_private(const struct setup *setup, const char *target)
{
    const char *inner = strstr(target, "/.codex/");
    const struct setting *key = policy_signing_key(&setup->policy);
    AUTO_FREE char *key_path = key ? realpath(key->value, NULL) : NULL;

    if (belongs_to_enclos(&setup->places, span_str(target)) ||
        path_within(span_str(setup->places.state), target) ||
        path_within(span_str(setup->places.config), target) ||
        path_within(span_str(setup->places.home), target) ||
        (key_path && path_within(span_str(key_path), target)))
        return true;
    return !str_ends(target, "/.claude.json") &&
           is_credential(inner ? inner + strlen("/.codex") : target);
}

char *source_resolve(const struct source *source, const char *path, const char *tree)
{
    struct route route = {.setup = source->setup};
    AUTO_FREE char *target = follow_links(path, note_link, &route);

    if (!target || access(target, F_OK) < 0 || hidden_entry(source->setup->rules.hidden, target))
        return NULL;
    if (route.is_planted && !(tree && path_within(span_str(target), tree))) {
        note("warning: the run does not get %s: it takes a link that a run could have made; put a "
             "copy there, or link to it from outside any workspace",
             path);
        return NULL;
    }
    if (is_private(source->setup, target)) {
        note("warning: the run does not get %s: it leads to %s, which may hold credentials", path,
             target);
        return NULL;
    }
    return xstrdup(target);
}

int source_open(const char *canonical)
{
    return open_resolving(AT_FDCWD, canonical, O_PATH, RESOLVE_NO_SYMLINKS);
}

/* The length of the way in which the text before `end` spells the home, or 0. */
static size_t home_before(struct span before, const char *home)
{
    const char *const spellings[] = {home, "~", "$HOME", "${HOME}", "\"$HOME\"", "\"${HOME}\""};

    FOR_EACH_IN_ARRAY(spelling, spellings)
        if (span_ends(before, span_str(*spelling)))
            return strlen(*spelling);
    return 0;
}

/* Whether the text, which follows the directory and a slash, starts with one of the names. */
static bool is_copied(const char *words, struct span text)
{
    size_t len = 0;

    while (len < text.len && len < NAME_MAX && !strchr("/ \t\r\n\"'`:;,)", text.data[len]))
        len++;
    AUTO_FREE char *name = xmemdup(text.data, len);

    for (struct span rest = span_str(words), pattern, step;
         span_take_word(&rest, &pattern) && span_take_until(&pattern, '/', &step);) {
        AUTO_FREE char *first = xmemdup(step.data, step.len);

        if (fnmatch(first, name, FNM_PERIOD) == 0)
            return true;
    }
    return false;
}

static void redirect_entry(const struct source *source, const struct setting *entry,
                           struct span text, struct buf *out)
{
    const char *home = source->setup->places.home;
    AUTO_FREE char *directory = source_directory(entry->fields[FIELD_FROM], home);
    bool is_in_home = directory && path_within(span_str(directory), home);
    AUTO_FREE char *tail = xformat("%s/", (directory ?: "") + (is_in_home ? strlen(home) : 0));
    size_t len = strlen(tail);
    struct span before, match;

    for (const uint8_t *at; len > 1 && text.len && (at = memmem(text.data, text.len, tail, len)) &&
                            span_take(&text, (size_t)(at - text.data), &before) &&
                            span_take(&text, len, &match);) {
        size_t lead = is_in_home ? home_before(before, home) : 0;

        if ((lead || !is_in_home) && is_copied(entry->fields[FIELD_NAMES], text)) {
            buf_add(out, span_head(before, before.len - lead));
            buf_format(out, "%s/", source->to);
        } else {
            buf_add(out, span_at(before.data, before.len + match.len));
        }
    }
    buf_add(out, text);
}

void source_redirect(const struct source *source, struct buf *text)
{
    FOR_EACH(entry, &source->setup->policy.list) {
        struct buf changed = {0};

        if (entry->key != KEY_SETTINGS || strcmp(entry->value, source->place) != 0)
            continue;
        redirect_entry(source, entry, buf_span(text), &changed);
        buf_free(text);
        *text = changed;
    }
}

#include "launcher/policy/rules_words.h"

#include <fcntl.h>

#include "common/cleanup.h"
#include "common/dir.h"
#include "launcher/kernel/question.h"

static void add_own_entries(struct buf *words, struct shared_dir *dir)
{
    AUTO_STRINGS strings paths = {0};

    word_add_str(words, dir->path);
    if (!list_with_suffix(dir->path, "", &paths))
        FOR_EACH(path, &paths)
            if (shared_dir_owns(dir, AT_FDCWD, *path))
                word_add_str(words, *path);
    word_add_str(words, "");
}

static void add_files(struct buf *words, const struct rules *rules)
{
    word_add_number(words, rules->list.len);
    FOR_EACH(rule, &rules->list) {
        word_add_number(words, rule->access);
        word_add_str(words, rule->path);
        word_add_str(words, rule->origin);
        word_add_str(words, rule->title);
        word_add_number(words, rule->rights);
        word_add_number(words, rule->is_regular_file);
        word_add_number(words, rule->is_private);
        word_add_number(words, rule->is_inherited);
    }
    word_add_number(words, rules->guards.len);
    FOR_EACH(guard, &rules->guards) {
        word_add_str(words, guard->path);
        word_add_str(words, guard->origin);
        word_add_str(words, guard->title);
        word_add_number(words, guard->of_git);
        word_add_number(words, guard->is_config);
    }
    word_add_number(words, rules->shared.len);
    FOR_EACH(dir, &rules->shared)
        add_own_entries(words, *dir);
}

static void add_network(struct buf *words, const struct rules *rules, const host_rules *hosts)
{
    word_add_number(words, hosts->len);
    FOR_EACH(rule, hosts) {
        word_add_str(words, pattern_text(&rule->pattern).text);
        word_add_str(words, rule->origin);
    }
    word_add_number(words, rules->sockets.len);
    FOR_EACH(rule, &rules->sockets) {
        word_add_str(words, rule->name);
        word_add_str(words, rule->origin);
    }
}

void rules_to_words(const struct rules *rules, const host_rules *hosts, struct buf *words)
{
    const bool switches[] = {rules->build, rules->debug, rules->udp, rules->own_devices,
                             rules->read_only_devices};

    word_add_str(words, rules->places->home);
    word_add_str(words, rules->places->config);
    word_add_str(words, rules->places->state);
    FOR_EACH_IN_ARRAY(value, switches)
        word_add_number(words, *value);
    add_files(words, rules);
    add_network(words, rules, hosts);
}

static void take_own_entries(struct span *words, struct rules *rules)
{
    struct shared_dir *dir = shared_dir_new(word_take(words));

    for (const char *path; *(path = word_take(words));)
        if (dir)
            shared_dir_note(dir, AT_FDCWD, path, OWN);
    if (dir)
        VEC_PUSH(&rules->shared, dir);
}

static void take_files(struct span *words, struct rules *rules)
{
    for (uint64_t left = word_take_number(words); left; left--) {
        struct rule rule = {.access = (Enclog__Access)word_take_number(words), .fd = -1};

        rule.path = word_take(words);
        rule.origin = word_take(words);
        rule.title = word_take(words);
        rule.rights = word_take_number(words);
        rule.is_regular_file = word_take_number(words);
        rule.is_private = word_take_number(words);
        rule.is_inherited = word_take_number(words);
        VEC_PUSH(&rules->list, rule);
    }
    for (uint64_t left = word_take_number(words); left; left--) {
        struct guard guard = {.path = word_take(words)};

        guard.origin = word_take(words);
        guard.title = word_take(words);
        guard.of_git = word_take_number(words);
        guard.is_config = word_take_number(words);
        VEC_PUSH(&rules->guards, guard);
    }
    for (uint64_t left = word_take_number(words); left; left--)
        take_own_entries(words, rules);
}

static void take_network(struct span *words, struct rules *rules)
{
    for (uint64_t left = word_take_number(words); left; left--) {
        struct host_rule rule;
        bool is_valid = pattern_parse(span_str(word_take(words)), &rule.pattern);

        rule.origin = word_take(words);
        if (is_valid)
            VEC_PUSH(&rules->hosts, rule);
    }
    for (uint64_t left = word_take_number(words); left; left--) {
        const char *name = word_take(words), *origin = word_take(words);

        VEC_PUSH(&rules->sockets, (struct socket_rule){name, origin});
    }
}

const struct rules *rules_of_this_run(void)
{
    static struct buf answer;
    static struct places places;
    static struct rules rules = {.places = &places};
    bool *const switches[] = {&rules.build, &rules.debug, &rules.udp, &rules.own_devices,
                              &rules.read_only_devices};

    ask_monitor(QUESTION_RULES, NULL, &answer);
    struct span words = buf_span(&answer);

    places.home = xstrdup(word_take(&words));
    places.config = xstrdup(word_take(&words));
    places.state = xstrdup(word_take(&words));
    FOR_EACH_IN_ARRAY(value, switches)
        **value = word_take_number(&words);
    take_files(&words, &rules);
    take_network(&words, &rules);
    return &rules;
}

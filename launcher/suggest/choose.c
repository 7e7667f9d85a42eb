#include "launcher/suggest/choose.h"

#include "common/cleanup.h"
#include "common/escape.h"
#include "common/path.h"
#include "launcher/policy/rules.h"
#include "launcher/suggest/landmarks.h"
#include "launcher/suggest/merge.h"
#include "launcher/suggest/services.h"
#include "launcher/suggest/veto.h"

#define MAX_EXAMPLE_SIZE ((size_t)600)
#define STANDARD_STREAMS 3 /* the next run may have a rule for each, where this one had none */

struct choice {
    struct suggestion *suggestion;
    struct vetoes vetoes;
    enum key key; /* being worked on */
    size_t room;  /* for rules, in a launch */
};

static void decline(struct choice *choice, struct need need, struct objection objection)
{
    AUTO_BUF struct buf words = {0};

    buf_add_str(&words, need.denial);
    if (objection.path) {
        buf_add_str(&words, ", because of ");
        add_short_path(&words, choice->suggestion, span_str(objection.path));
        shorten_line(&words, MAX_EXAMPLE_SIZE);
    }
    need.denial = buf_str(&words);
    suggestion_decline(choice->suggestion, objection.reason, need);
}

/* Keeps the needs for which the step, which may change them, has no objection. */
static void sift(struct choice *choice, enum key key,
                 struct objection (*step)(struct choice *, struct need *))
{
    needs *list = &choice->suggestion->of[key];
    size_t kept = 0;

    choice->key = key;
    FOR_EACH(need, list) {
        struct objection objection = step(choice, need);

        if (objection.reason)
            decline(choice, *need, objection);
        else if (need->count)
            list->at[kept++] = *need;
    }
    list->len = kept;
}

/* The log has resolved paths, but a link may have been put in their way since. */
static struct objection resolve(struct choice *choice, struct need *need)
{
    if (choice->key == KEY_SOCKETS && is_abstract(need->value))
        return (struct objection){0};
    AUTO_FREE char *canonical = need->value[0] == '/' ? realpath(need->value, NULL) : NULL;

    if (!canonical)
        return (struct objection){.reason = GONE_REASON};
    if (is_private_key(canonical))
        zones_mark(&choice->vetoes.zones, ZONE_CREDENTIAL, canonical);
    need->value = suggestion_keep(choice->suggestion, canonical);
    return (struct objection){0};
}

static struct objection judge_path(struct choice *choice, struct need *need)
{
    return veto(&choice->vetoes, choice->key, need->value);
}

static struct objection judge_host(struct choice *choice, struct need *need)
{
    struct host_pattern pattern;
    struct host *host = &pattern.endpoint.host;

    if (!pattern_parse(span_str(need->value), &pattern) || pattern.is_wildcard)
        return (struct objection){.reason = "it is not the name or address of one host"};
    if (is_address_of_localhost(host))
        *host = (struct host){.text = "localhost"};
    need->value = suggestion_keep(choice->suggestion, pattern_text(&pattern).text);
    return (struct objection){.reason = host_objection(&pattern.endpoint)};
}

/* Hands the need's denials to a line that covers it. A need without any is dropped. */
static void hand_over(struct need *need, struct need *line)
{
    line->count += need->count;
    need->count = 0;
}

static struct objection drop_if_covered(struct choice *choice, struct need *need)
{
    static const enum key readable[] = {KEY_PIN, KEY_WRITE};

    FOR_EACH_IN_ARRAY(key, readable)
        FOR_EACH(line, &choice->suggestion->of[*key])
            if (need->count && path_within(span_str(need->value), line->value))
                hand_over(need, line);
    return (struct objection){0};
}

/* Keeps the first lines, without repeats, and declines the rest. */
static void limit(struct choice *choice, enum key key, size_t most)
{
    struct objection full = {.reason = "there would be too many lines; grant these by hand, or use "
                                       "the others and ask again"};
    needs *list = &choice->suggestion->of[key];
    size_t kept = 0;

    FOR_EACH(need, list) {
        for (size_t i = 0; need->count && i < kept; i++)
            if (strcmp(need->value, list->at[i].value) == 0)
                hand_over(need, &list->at[i]);
        if (need->count && kept < most)
            list->at[kept++] = *need;
        else if (need->count)
            decline(choice, *need, full);
    }
    list->len = kept;
}

static bool permits(void *context, const char *directory)
{
    struct choice *choice = context;

    return !veto(&choice->vetoes, choice->key, directory).reason;
}

static void merge(struct choice *choice, enum key key)
{
    needs *lines = &choice->suggestion->of[key];

    choice->key = key;
    merge_paths(lines, &(struct merger){permits, choice, &choice->suggestion->memory});
    limit(choice, key, choice->room < MAX_LINES ? choice->room : MAX_LINES);
    choice->room -= lines->len;
}

static void mark_lines(struct choice *choice, enum key key, enum zone zone)
{
    FOR_EACH(line, &choice->suggestion->of[key])
        zones_mark(&choice->vetoes.zones, zone, line->value);
}

/* A program's own directory outranks a write. A wider pin, which only saves lines, does not. */
static void choose_paths(struct choice *choice)
{
    static const enum key with_paths[] = {KEY_PIN, KEY_READ, KEY_WRITE, KEY_SOCKETS};

    FOR_EACH_IN_ARRAY(key, with_paths)
        sift(choice, *key, resolve);
    sift(choice, KEY_PIN, judge_path);
    mark_lines(choice, KEY_PIN, ZONE_PIN);
    sift(choice, KEY_WRITE, judge_path);
    merge(choice, KEY_WRITE);
    mark_lines(choice, KEY_WRITE, ZONE_WRITABLE);
    merge(choice, KEY_PIN);
    sift(choice, KEY_READ, drop_if_covered);
    sift(choice, KEY_READ, judge_path);
    merge(choice, KEY_READ);
    sift(choice, KEY_SOCKETS, judge_path);
    limit(choice, KEY_SOCKETS, MAX_LINES);
}

static size_t room_beside(const Enclog__Header *header)
{
    size_t taken = STANDARD_STREAMS;

    for (size_t i = 0; i < header->n_rules; i++)
        taken += header->rules[i]->access <= ENCLOG__ACCESS__STREAM;
    return taken < MAX_RULES ? MAX_RULES - taken : 0;
}

void choose_lines(struct suggestion *suggestion, struct sources here, const Enclog__Header *header)
{
    struct choice choice = {suggestion, .room = room_beside(header)};

    mark_landmarks(&choice.vetoes.zones, here, header);
    FOR_EACH(path, &suggestion->credentials)
        zones_mark(&choice.vetoes.zones, ZONE_CREDENTIAL, *path);
    choose_paths(&choice);
    sift(&choice, KEY_NET, judge_host);
    limit(&choice, KEY_NET, MAX_LINES);
    vetoes_free(&choice.vetoes);
}

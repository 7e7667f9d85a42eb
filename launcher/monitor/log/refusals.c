#include "launcher/monitor/log/refusals.h"

#include <pthread.h>

#include "common/cleanup.h"
#include "launcher/kernel/question.h"

struct refusals {
    pthread_mutex_t lock;
    const Enclog__Header *header;
    VEC(const struct log_file *) files;
    struct denials denials;
    VEC(uint64_t) told[AUDIENCE_COUNT]; /* the count that each group had then */
    struct arena memory;
};

struct refusals *refusals_new(const Enclog__Header *header)
{
    struct refusals *refusals = xcalloc(1, sizeof(*refusals));

    pthread_mutex_init(&refusals->lock, NULL);
    refusals->header = header;
    return refusals;
}

/* A denial's concern depends on whether its program is pinned, and not on which pin that is. */
void refusals_note_file(struct refusals *refusals, const Enclog__File *file)
{
    static const struct log_pin some_pin;

    pthread_mutex_lock(&refusals->lock);
    struct log_file known = {(uint32_t)refusals->files.len, file->has_pin ? &some_pin : NULL,
                             .path = arena_span(&refusals->memory, field_span(file->path))};

    VEC_PUSH(&refusals->files, arena_copy(&refusals->memory, &known, sizeof(known)));
    pthread_mutex_unlock(&refusals->lock);
}

void refusals_note(struct refusals *refusals, const Enclog__Event *body, const Enclog__Text *text)
{
    struct event event = {.body = body, .text = text};

    pthread_mutex_lock(&refusals->lock);
    event.seq = refusals->denials.total + 1;
    if (body->deny->has_program)
        event.program = refusals->files.at[body->deny->program];
    denials_add(&refusals->denials, refusals->header, &event);
    pthread_mutex_unlock(&refusals->lock);
}

static void gather_news(struct refusals *refusals, enum audience audience, struct denials *news)
{
    __typeof__(refusals->told[0]) *told = &refusals->told[audience];

    for (size_t i = 0; i < refusals->denials.groups.len; i++) {
        struct denial_group group = refusals->denials.groups.at[i];

        if (i == told->len)
            VEC_PUSH(told, 0);
        group.count -= told->at[i];
        told->at[i] += group.count;
        if (group.count)
            denials_add_group(news, refusals->header, group);
    }
}

/* A refused look-up has no port, so any will do for it. */
static enum host_state host_state_of(const struct denial_group *line, const host_rules *hosts)
{
    struct endpoint endpoint;

    if (reason_remedy(reason_with_code(line->code)) != REMEDY_NET ||
        !endpoint_parse(line->target, HTTPS_PORT, &endpoint))
        return NO_HOST;
    const struct host_rule *rule = host_rule_for(hosts, &endpoint);
    bool is_lookup = !endpoint_parse(line->target, 0, &(struct endpoint){0});
    bool needs_exact = reason_with_code(line->code) == REASON_PRIVATE_ADDRESS;

    if (is_lookup ? is_listed_on_any_port(hosts, &endpoint.host)
                  : rule && !(needs_exact && rule->pattern.is_wildcard))
        return HOST_ALLOWED_SINCE;
    return HOST_CAN_BE_ALLOWED;
}

/* A folded line counts as allowed only if all of its hosts are. Until then it names one that is
 * not. */
static void prefer_refused_host(struct denial_group *line, const struct denials *denials,
                                const host_rules *hosts)
{
    if (!line->folded || host_state_of(line, hosts) != HOST_ALLOWED_SINCE)
        return;
    FOR_EACH(group, &denials->groups) {
        if (group->kind == line->kind && host_state_of(group, hosts) == HOST_CAN_BE_ALLOWED) {
            line->target = group->target;
            return;
        }
    }
}

static void add_words(const struct denials *denials, const host_rules *hosts, struct buf *words)
{
    denial_lines lines = {0};

    word_add_number(words, denials_rank(denials, MAX_REFUSALS_TOLD, &lines));
    word_add_number(words, denials->by_concern[CONCERN_HARMLESS]);
    word_add_number(words, lines.len);
    FOR_EACH(line, &lines) {
        AUTO_BUF struct buf text = {0};

        prefer_refused_host(line, denials, hosts);
        add_denial_text(&text, line);
        word_add(words, buf_span(&text));
        word_add_str(words, op_name(line->op));
        word_add(words, line->target);
        word_add(words, line->code);
        word_add(words, line->reason);
        word_add_number(words, line->count);
        word_add_number(words, line->concern);
        word_add_number(words, host_state_of(line, hosts));
    }
    free(lines.at);
}

void refusals_tell(struct refusals *refusals, enum audience audience, const host_rules *hosts,
                   struct buf *words)
{
    struct denials news = {0};

    pthread_mutex_lock(&refusals->lock);
    if (audience != FOR_ANYONE)
        gather_news(refusals, audience, &news);
    add_words(audience == FOR_ANYONE ? &refusals->denials : &news, hosts, words);
    pthread_mutex_unlock(&refusals->lock);
    denials_free(&news);
}

void refusal_list_take(struct span *words, struct refusal_list *list)
{
    list->omitted = word_take_number(words);
    list->harmless = word_take_number(words);
    for (uint64_t left = word_take_number(words); left && words->len; left--) {
        struct refusal refusal = {.text = word_take(words)};

        refusal.op = word_take(words);
        refusal.target = word_take(words);
        refusal.code = word_take(words);
        refusal.reason = word_take(words);
        refusal.count = word_take_number(words);
        refusal.concern = (enum concern)(word_take_number(words) % CONCERN_COUNT);
        refusal.host = (enum host_state)word_take_number(words);
        VEC_PUSH(list, refusal);
    }
}

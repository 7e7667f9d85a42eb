#include "verifier/report/brief.h"

#include <inttypes.h>

#include "common/cleanup.h"
#include "common/diag.h"

const struct topic_info topics[TOPIC_COUNT] = {
    [TOPIC_PROBLEMS] = {"verification", "Problems", false},
    [TOPIC_UNCOVERED] = {"uncovered", "Not covered", false},
    [TOPIC_COVERED] = {"covered", "Covered", true},
    [TOPIC_FLAGS] = {"flagged", "Worth a look", false},
    [TOPIC_DENIALS] = {"denials", "Refused", false},
    [TOPIC_HOSTS] = {"hosts", "Hosts", false},
    [TOPIC_RUNS] = {"runs", "Runs", false},
};

const char *brief_keep(struct brief *brief, struct buf *text)
{
    const char *kept = arena_copy(&brief->memory, text->data, text->len);

    buf_truncate(text, 0);
    return kept;
}

void brief_add(struct brief *brief, enum topic topic, struct item item, struct buf *text)
{
    struct section *section = &brief->sections[topic];

    if (section->counts[item.level] == MAX_ITEMS) {
        section->omitted++;
        buf_truncate(text, 0);
        return;
    }
    section->counts[item.level]++;
    item.text = brief_keep(brief, text);
    item.file = arena_span(&brief->memory, item.file);
    item.order = section->items.len;
    VEC_PUSH(&section->items, item);
}

void brief_add_failure(struct brief *brief, const struct failure *failure, struct span file)
{
    AUTO_BUF struct buf text = {0};

    buf_add_str(&text, "Requirement ");
    add_quote(&text, span_str(failure->requirement));
    buf_add_str(&text, " fails");
    if (file.len) {
        buf_add_str(&text, " for ");
        add_quote(&text, file);
    }
    buf_add_str(&text, ": ");
    add_quote(&text, span_str(failure->reason));
    brief_add(brief, TOPIC_PROBLEMS,
              (struct item){LEVEL_ERROR, .rank = 1,
                            .file = file.len ? file : SPAN_LITERAL(TRUSTED_REQUIREMENTS)},
              &text);
}

static void add_hosts(struct brief *brief)
{
    AUTO_FREE struct host_traffic *hosts = traffic_rank(&brief->traffic);
    AUTO_BUF struct buf text = {0}, name = {0};

    for (size_t i = 0; i < brief->traffic.hosts.len; i++) {
        add_host_name(&name, &hosts[i]);
        buf_add_str(&text, "Reached ");
        move_quote(&text, &name);
        buf_add_str(&text, ": ");
        add_traffic_text(&text, &hosts[i]);
        brief_add(brief, TOPIC_HOSTS,
                  (struct item){is_large_upload(&hosts[i]) ? LEVEL_WARNING : LEVEL_NOTE,
                                .file = SPAN_LITERAL(ATTACHED_LOGS)},
                  &text);
    }
    if (brief->traffic.hosts.len == MAX_HOSTS_KEPT)
        brief->sections[TOPIC_HOSTS].remark = "There may be further hosts.";
}

static void close_denials(struct brief *brief)
{
    struct section *section = &brief->sections[TOPIC_DENIALS];
    AUTO_BUF struct buf text = {0};

    FOR_EACH(item, &section->items) {
        if (!item->more_runs)
            continue;
        buf_format(&text, "%s and %zu more", item->text, item->more_runs);
        item->text = brief_keep(brief, &text);
    }
    if (!brief->harmless)
        return;
    buf_format(&text, "%" PRIu64 " harmless refusal%s left out.", brief->harmless,
               brief->harmless == 1 ? " is" : "s are");
    section->remark = brief_keep(brief, &text);
}

static int compare_items(const void *a, const void *b)
{
    const struct item *left = a, *right = b;

    if (left->level != right->level)
        return left->level < right->level ? -1 : 1;
    if (left->rank != right->rank)
        return left->rank < right->rank ? -1 : 1;
    return left->order < right->order ? -1 : 1;
}

void brief_finish(struct brief *brief, const struct outcome *outcome)
{
    AUTO_BUF struct buf text = {0};

    brief->verdict = outcome->verdict;
    buf_format(&text, "%zu log%s checked", outcome->logs, plural(outcome->logs));
    brief->headline = brief_keep(brief, &text);
    brief->context = "No diff was compared with these runs.";
    if (outcome->proposal)
        brief_add_range(brief, outcome);
    FOR_EACH(failure, &outcome->failed)
        brief_add_failure(brief, failure, SPAN_LITERAL(""));
    FOR_EACH(warning, &outcome->terms->requirements.warnings) {
        buf_add_str(&text, "A requirement does nothing: ");
        add_quote(&text, span_str(*warning));
        brief_add(brief, TOPIC_FLAGS, (struct item){.level = LEVEL_WARNING}, &text);
    }
    add_hosts(brief);
    close_denials(brief);
    FOR_EACH_IN_ARRAY(section, brief->sections)
        if (section->items.len)
            qsort(section->items.at, section->items.len, sizeof(struct item), compare_items);
}

void brief_of_failure(struct brief *brief, const char *reason)
{
    AUTO_BUF struct buf text = {0};

    brief->verdict = VERDICT_UNREADABLE;
    brief->headline = "the check could not be made";
    brief->context = "Nothing is verified.";
    buf_add_str(&text, "It gave up: ");
    add_quote(&text, span_str(reason));
    brief_add(brief, TOPIC_PROBLEMS,
              (struct item){LEVEL_ERROR, .file = SPAN_LITERAL(ATTACHED_LOGS)}, &text);
}

bool brief_has_warnings(const struct brief *brief)
{
    FOR_EACH_IN_ARRAY(section, brief->sections)
        if (section->counts[LEVEL_WARNING])
            return true;
    return false;
}

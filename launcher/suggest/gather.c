#include "launcher/suggest/gather.h"

#include "audit/summary/concern.h"
#include "common/cleanup.h"
#include "common/escape.h"
#include "common/path.h"
#include "launcher/pin/pins.h"
#include "launcher/policy/rules.h"
#include "launcher/suggest/inspect.h"

#define MAX_NAME_SHOWN ((size_t)200)

/* Format 1 has no codes. These are the starts of its sentences that have a remedy. */
static const struct {
    const char *start;
    enum remedy remedy;
} format_1_remedies[] = {
    {"no rule lets the run read", REMEDY_READ},
    {"a device outside /dev", REMEDY_READ},
    {"no rule lets the run write", REMEDY_WRITE},
    {"controlling a device", REMEDY_WRITE},
    {"what its rule names was replaced", REMEDY_PARENT},
    {"it is in a writable place", REMEDY_BUILD},
    {"it is not in a pinned directory;", REMEDY_PIN},
    {"it was added after", REMEDY_REPIN},
    {"it changed after", REMEDY_REPIN},
    {"the record of its pin", REMEDY_REPIN},
    {"a run cannot trace", REMEDY_DEBUG},
    {"the monitor would not see the child", REMEDY_DEBUG},
    {"the socket is outside", REMEDY_SOCKET},
    {"it is a service outside", REMEDY_NET},
    {"the host is not listed", REMEDY_NET},
    {"it leads to a private address", REMEDY_NET},
};

static enum remedy remedy_of(const Enclog__Header *header, const Enclog__Deny *deny)
{
    if (header->format == 1)
        FOR_EACH_IN_ARRAY(row, format_1_remedies)
            if (span_starts(field_span(deny->reason), span_str(row->start)))
                return row->remedy;
    return reason_remedy(reason_with_code(field_span(deny->code)));
}

struct logged_denial {
    struct suggestion *suggestion;
    const Enclog__Header *header;
    Enclog__Deny__Op op;
    const char *target, *to, *reason, *words;
};

static void need(const struct logged_denial *denial, enum key key, const char *value)
{
    suggestion_need(denial->suggestion, key, (struct need){value, denial->words, 1});
}

static void need_parent(const struct logged_denial *denial, enum key key, const char *path)
{
    AUTO_FREE char *parent = path_parent(path);

    need(denial, key, parent);
}

static void decline(const struct logged_denial *denial, const char *reason)
{
    suggestion_decline(denial->suggestion, reason, (struct need){"", denial->words, 1});
}

/* The run's innermost rule of this kind at or above the path, or NULL. Free it. */
static char *rule_over(const struct logged_denial *denial, Enclog__Access access, struct span path)
{
    struct span best = {0};

    for (size_t i = 0; i < denial->header->n_rules; i++) {
        struct span rule = field_span(denial->header->rules[i]->path);

        if (denial->header->rules[i]->access == access && rule.len > best.len &&
            span_within(path, rule))
            best = rule;
    }
    return best.len ? xmemdup(best.data, best.len) : NULL;
}

/* Names are made and removed by rights on their directory. */
static void need_name(const struct logged_denial *denial, const char *path)
{
    AUTO_FREE char *rule = rule_over(denial, ENCLOG__ACCESS__WRITE, parent_span(path));

    if (!rule)
        need_parent(denial, KEY_WRITE, path);
}

/* Whether the right is needed on the target itself, and not on its directory. */
static bool writes_to_target(const struct logged_denial *denial)
{
    switch (denial->op) {
    case ENCLOG__DENY__OP__WRITE:
        return true;
    case ENCLOG__DENY__OP__METADATA:
        return !is_now(denial->target, S_IFLNK);
    case ENCLOG__DENY__OP__CREATE:
        /* The user has made it since, or the run asked for a file without a name in it. */
        return is_now(denial->target, S_IFDIR);
    default:
        return false;
    }
}

static void need_write(const struct logged_denial *denial)
{
    bool renames = denial->op == ENCLOG__DENY__OP__RENAME;

    if (renames && !span_equal(parent_span(denial->target), parent_span(denial->to)))
        need_name(denial, denial->target);
    if (renames || denial->op == ENCLOG__DENY__OP__LINK)
        need_name(denial, denial->to);
    else if (writes_to_target(denial))
        need(denial, KEY_WRITE, denial->target);
    else
        need_parent(denial, KEY_WRITE, denial->target);
}

static void note_credential(const struct logged_denial *denial)
{
    const char *path = is_credential(denial->target) ? denial->target : denial->to;
    struct table *seen = &denial->suggestion->credential_numbers;

    if (seen->len < MAX_NEEDS && !table_get(seen, span_str(path))) {
        table_set(seen, span_str(path), seen->len);
        VEC_PUSH(&denial->suggestion->credentials, xstrdup(path));
    }
    decline(denial, CREDENTIAL_REASON);
}

static void need_key(const struct logged_denial *denial, enum key key)
{
    if (keys[key].is_switch)
        need(denial, key, "");
    else if (key != KEY_NET && (is_credential(denial->target) || is_credential(denial->to)))
        note_credential(denial);
    else if (key == KEY_WRITE)
        need_write(denial);
    else if (key == KEY_PIN)
        need_parent(denial, key, denial->target);
    else
        need(denial, key, denial->target);
}

static bool need_around_replaced(const struct logged_denial *denial)
{
    static const enum key kinds[] = {KEY_WRITE, KEY_READ};

    FOR_EACH_IN_ARRAY(key, kinds) {
        AUTO_FREE char *rule = rule_over(denial, keys[*key].access, span_str(denial->target));

        if (rule) {
            need_parent(denial, *key, rule);
            return true;
        }
    }
    return false;
}

static void advise_pinning(const struct logged_denial *denial)
{
    AUTO_FREE char *pin = rule_over(denial, ENCLOG__ACCESS__PIN, span_str(denial->target));
    AUTO_BUF struct buf name = {0};

    add_short_path(&name, denial->suggestion, span_str(pin ?: "DIR"));
    AUTO_FREE char *command = repin_command(buf_str(&name));
    AUTO_FREE char *advice =
        xformat("it differs from its pin; if you trust the change, %s", command);

    decline(denial, advice);
}

static void classify(const struct logged_denial *denial, enum remedy remedy)
{
    static const enum key key_for[] = {
        [REMEDY_READ] = KEY_READ,      [REMEDY_WRITE] = KEY_WRITE, [REMEDY_PIN] = KEY_PIN,
        [REMEDY_BUILD] = KEY_BUILD,    [REMEDY_DEBUG] = KEY_DEBUG, [REMEDY_NET] = KEY_NET,
        [REMEDY_SOCKET] = KEY_SOCKETS, [REMEDY_UDP] = KEY_UDP,
    };

    if (remedy == REMEDY_REPIN)
        advise_pinning(denial);
    else if (remedy != REMEDY_NONE && remedy != REMEDY_PARENT)
        need_key(denial, key_for[remedy]);
    else if (remedy == REMEDY_NONE || !need_around_replaced(denial))
        decline(denial, denial->reason);
}

static void add_name(struct buf *words, const struct suggestion *suggestion, struct span name)
{
    size_t start = words->len;

    add_short_path(words, suggestion, name);
    for (size_t i = start; i < words->len; i++)
        words->data[i] = words->data[i] ?: '@'; /* as ss shows a NUL in an abstract name */
    shorten_line(words, start + MAX_NAME_SHOWN);
}

static char *text_of(ProtobufCBinaryData field)
{
    return xmemdup(field.data, field.len < PATH_MAX ? field.len : PATH_MAX);
}

static void gather_text(struct suggestion *suggestion, const Enclog__Header *header,
                        const Enclog__Deny *deny, const Enclog__Text *text)
{
    AUTO_FREE char *target = text_of(text->target), *to = text_of(text->to);
    AUTO_FREE char *reason = text_of(deny->reason);
    AUTO_BUF struct buf words = {0};

    buf_format(&words, "%s ", op_name(deny->op));
    add_name(&words, suggestion, field_span(text->target));
    if (text->to.len) {
        buf_add_str(&words, " to ");
        add_name(&words, suggestion, field_span(text->to));
    }
    struct logged_denial denial = {suggestion, header, deny->op,       target,
                                   to,         reason, buf_str(&words)};

    if (strlen(target) == text->target.len && strlen(to) == text->to.len)
        classify(&denial, remedy_of(header, deny));
    else
        decline(&denial, UNSPELLABLE_REASON);
}

void gather_denial(struct suggestion *suggestion, const Enclog__Header *header,
                   const struct event *event)
{
    const char *habit;

    if (event->body->kind_case != ENCLOG__EVENT__KIND_DENY)
        return;
    if (!event->text)
        suggestion->withheld++;
    else if (concern_of(header, event, &habit) == CONCERN_HARMLESS)
        suggestion->harmless++;
    else
        gather_text(suggestion, header, event->body->deny, event->text);
}

#include "audit/review/ledgers.h"

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/path.h"

static void add_line(struct ledgers *ledgers, size_t ledger, struct span commit, struct span text)
{
    struct ledger_line line = {.commit = commit, text, .ledger = ledger};

    if (!entry_take(&text, &line.entry))
        return;
    size_t *first = table_add(&ledgers->first, line.entry.id, 0);

    line.next = *first;
    VEC_PUSH(&ledgers->lines, line);
    *first = ledgers->lines.len;
}

static size_t number_of(const struct ledgers *ledgers, struct span key)
{
    size_t number = 0;

    while (number < ledgers->list.len && (ledgers->list.at[number].is_local ||
                                          !span_equal(SPAN_OF(ledgers->list.at[number].key), key)))
        number++;
    return number;
}

/* All parents are followed, so that a merge cannot hide an entry. */
static void read_ledger(struct ledgers *ledgers, struct repository *repository, struct span tip,
                        struct span name)
{
    AUTO_FREE char *commit = xmemdup(tip.data, tip.len);
    AUTO_BUF struct buf listing = {0};
    struct ledger ledger = {0};
    size_t len;

    if (sodium_hex2bin(ledger.key, sizeof(ledger.key), (const char *)name.data, name.len, NULL,
                       &len, NULL) ||
        len != sizeof(ledger.key))
        return;
    size_t number = number_of(ledgers, SPAN_OF(ledger.key));

    if (number == ledgers->list.len)
        VEC_PUSH(&ledgers->list, ledger);
    repository_check(repository,
                     git_ask(&repository->git,
                             WORDS("rev-list", "--encoding=none", "--format=oneline", commit, "--"),
                             &listing),
                     "read a ledger");
    struct span rest = arena_span(&ledgers->memory, buf_span(&listing)), line, id;

    while (span_take_until(&rest, '\n', &line) && span_take_until(&line, ' ', &id))
        add_line(ledgers, number, id, line);
}

void ledgers_read(struct ledgers *ledgers, struct repository *repository)
{
    AUTO_BUF struct buf listing = {0};
    size_t count = 0;

    repository_check(repository,
                     git_ask(&repository->git,
                             WORDS("for-each-ref", "--format=%(objectname) %(refname)",
                                   "refs/remotes/**/" LEDGER_BRANCHES "*"),
                             &listing),
                     "look for ledgers");
    for (struct span rest = buf_span(&listing), line, tip;
         span_take_until(&rest, '\n', &line) && span_take_until(&line, ' ', &tip);) {
        if (++count > MAX_LEDGERS)
            die("there are more than %d ledgers; delete those of machines that are gone",
                MAX_LEDGERS);
        read_ledger(ledgers, repository, tip, span_name(line));
    }
}

void ledgers_add_local(struct ledgers *ledgers, struct span lines)
{
    VEC_PUSH(&ledgers->list, (struct ledger){.is_local = true});
    for (struct span rest = arena_span(&ledgers->memory, lines), line;
         span_take_until(&rest, '\n', &line);)
        add_line(ledgers, ledgers->list.len - 1, SPAN_LITERAL(""), line);
}

bool line_is_signed(const struct ledgers *ledgers, const struct ledger_line *line)
{
    const struct ledger *ledger = &ledgers->list.at[line->ledger];

    return ledger->is_local || entry_is_signed(line->text, ledger->key);
}

static const struct ledger_line *line_at(const struct ledgers *ledgers, size_t number)
{
    return number ? &ledgers->lines.at[number - 1] : NULL;
}

#define FOR_EACH_ABOUT(line, ledgers, id) \
    for (const struct ledger_line *line = \
             line_at(ledgers, *(table_get(&(ledgers)->first, id) ?: &(size_t){0})); \
         line; line = line_at(ledgers, line->next))

const struct ledger_line *ledgers_find(const struct ledgers *ledgers, struct span id,
                                       enum entry_kind kind, const struct ledger_line *beside)
{
    FOR_EACH_ABOUT(line, ledgers, id)
    if (line->entry.kind == kind && (!beside || line->ledger == beside->ledger) &&
        line_is_signed(ledgers, line))
        return line;
    return NULL;
}

enum witnessing ledgers_witness(const struct ledgers *ledgers, const struct log_reader *log)
{
    const Enclog__Witness *witness = log->header->witness;
    struct digest_hex chain = digest_hex(&log->frames.chain);
    enum witnessing result = ENTRY_MISSING;
    struct git_id commit;

    if (!witness || !id_from_field(witness->commit, &commit))
        return NOT_ANNOUNCED;
    size_t number = number_of(ledgers, field_span(witness->key));

    FOR_EACH_ABOUT(line, ledgers, field_span(log->header->run_id))
    {
        if (line->ledger != number || !line_is_signed(ledgers, line))
            continue;
        if (line->entry.kind == ENTRY_BEGIN && span_is(line->commit, commit.hex))
            result = WITNESSED;
        if (line->entry.chain.len && !(log->seal && span_is(line->entry.chain, chain.text)))
            return OTHER_LOG;
    }
    return number == ledgers->list.len ? LEDGER_MISSING : result;
}

const char *witnessing_text(enum witnessing witnessing)
{
    static const char *const texts[] = {
        [WITNESSED] = "",
        [NOT_ANNOUNCED] = "it was started without a witness",
        [LEDGER_MISSING] = "its ledger is not here; fetch the witness's enclos/ledger/* branches",
        [ENTRY_MISSING] = "its ledger lacks it, so that was rewritten or needs fetching again",
        [OTHER_LOG] = "its ledger has the end of another log, so this one was cut or replaced",
    };

    return texts[witnessing];
}

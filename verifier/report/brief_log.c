/* What the brief says about one log. */
#include <inttypes.h>

#include "audit/ssh.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/diag.h"
#include "common/escape.h"
#include "verifier/advisories.h"
#include "verifier/report/brief.h"

#define MAX_DENIAL_LINES ((size_t)100) /* of one log */
#define MAX_COMMAND_SHOWN ((size_t)120)
#define MAX_LISTED ((size_t)8)

struct subject {
    struct brief *brief;
    const struct review *review;
    size_t number;
    struct buf text, foreign;
};

static void add(struct subject *self, enum topic topic, enum level level, int rank)
{
    brief_add(self->brief, topic, (struct item){level, rank, .file = span_str(self->review->path)},
              &self->text);
}

static void add_problem(struct subject *self)
{
    const struct review *review = self->review;

    buf_format(&self->text, "Log %zu, ", self->number);
    add_quote(&self->text, span_str(review->path));
    buf_format(&self->text, ", is %s: ", verdict_name(review->finding.verdict));
    add_quote(&self->text, span_str(review->finding.reason));
    add(self, TOPIC_PROBLEMS, LEVEL_ERROR, 0);
}

/* Once for each key. The line can be longer than a quotation, so it stands as a block. */
static void add_line_to_trust(struct subject *self)
{
    const struct log_reader *log = &self->review->log;
    struct brief *brief = self->brief;

    if (table_get(&brief->offered, log->signer))
        return;
    table_set(&brief->offered, log->signer, 0);
    ssh_add_fingerprint(&self->foreign, log->signer);
    buf_format(&self->text, "The key of log %zu is ", self->number);
    move_quote(&self->text, &self->foreign);
    buf_add_str(&self->text,
                ". Once its owner has confirmed that key and name, merge this line into "
                "the trusted signers first");
    ssh_add_signer_line(&self->foreign, field_span(log->header->principal), log->signer);
    brief_add(brief, TOPIC_PROBLEMS,
              (struct item){LEVEL_ERROR, .file = span_str(self->review->path),
                            .block = arena_span(&brief->memory, buf_span(&self->foreign))},
              &self->text);
    buf_truncate(&self->foreign, 0);
}

static void list_next(struct subject *self, const char *title, size_t *count)
{
    if (*count < MAX_LISTED) {
        buf_add_str(&self->text, *count ? ", " : title);
        move_quote(&self->text, &self->foreign);
    } else if (*count == MAX_LISTED) {
        buf_add_str(&self->text, " and more");
    }
    buf_truncate(&self->foreign, 0);
    ++*count;
}

static void list_grants(struct subject *self, const Enclog__Header *header)
{
    size_t grants = 0, secrets = 0;

    for (size_t i = 0; i < header->n_rules; i++) {
        const Enclog__Rule *rule = header->rules[i];

        if (span_is(field_span(rule->origin), ORIGIN_DEFAULT) ||
            rule->access == ENCLOG__ACCESS__PROTECT)
            continue;
        add_rule_text(&self->foreign, rule);
        list_next(self, "; granted ", &grants);
    }
    for (size_t i = 0; i < header->n_secrets; i++) {
        buf_add(&self->foreign, field_span(header->secrets[i]));
        list_next(self, "; could read the secret ", &secrets);
    }
}

static void add_run(struct subject *self)
{
    const struct review *review = self->review;
    const struct summary *summary = &review->summary;
    const Enclog__Seal *seal = review->log.seal;

    buf_format(&self->text, "Run %zu, %s, signed by ", self->number,
               verdict_name(review->finding.verdict));
    add_quote(&self->text, review->signer->principals);
    buf_add_str(&self->text, ": ");
    add_command_text(&self->foreign, summary);
    shorten_line(&self->foreign, MAX_COMMAND_SHOWN);
    move_quote(&self->text, &self->foreign);
    buf_format(&self->text, ", %s", time_short(review->log.header->started).text);
    if (seal) {
        buf_add_str(&self->text, ", ");
        add_ending(&self->text, seal);
    }
    buf_format(&self->text, "; %" PRIu64 " program%s started, %" PRIu64 " refusal%s",
               summary->execs, plural(summary->execs), summary->denials.total,
               plural(summary->denials.total));
    list_grants(self, review->log.header);
    buf_add_str(&self->text, "; log ");
    add_quote(&self->text, span_str(review->path));
    add(self, TOPIC_RUNS, LEVEL_NOTE, 0);
}

static PRINTF_LIKE(2) void caution(struct subject *self, const char *format, ...)
{
    va_list args;

    buf_format(&self->text, "Run %zu ", self->number);
    va_start(args, format);
    buf_vformat(&self->text, format, args);
    va_end(args);
    if (self->foreign.len)
        move_quote(&self->text, &self->foreign);
    add(self, TOPIC_FLAGS, LEVEL_WARNING, 1);
}

static void add_host_cautions(struct subject *self, const Enclog__Header *header)
{
    for (const struct advisory *advisory = NULL; (advisory = next_advisory(header, advisory));) {
        add_advisory_text(&self->foreign, advisory);
        caution(self, "falls under the advisory ");
    }
    if (header->has_landlock_cap)
        caution(self, "had Landlock capped at ABI %u", header->landlock_cap);
    if (!header->uid)
        caution(self, "was started by root");
}

/* These weaken what "verified" means. */
static void add_cautions(struct subject *self, const Enclog__Header *header,
                         const struct summary *summary)
{
    size_t built = count_built(summary), shown = 0;

    if (built)
        caution(self, "ran %zu file%s of code from writable places (--build)", built,
                plural(built));
    if (header->debug)
        caution(self, "allowed debuggers (--debug)");
    FOR_EACH_IN_ARRAY(guarantee, guarantees)
        if (!summary_assures(summary, guarantee))
            caution(self, "does not assure %s", guarantee->meaning);
    if (summary->withheld)
        caution(self, "has the text of %" PRIu64 " record%s withheld", summary->withheld,
                plural(summary->withheld));
    if (summary->changes_unknown)
        caution(self, "could not record its changes, so it covers no file");
    FOR_EACH(change, &summary->protected) {
        if (shown++ == MAX_LISTED)
            break;
        add_protected_text(&self->foreign, change);
        caution(self, "left a protected path different: ");
    }
    self->brief->sections[TOPIC_FLAGS].omitted += summary->protected_changes +
                                                  summary->tracked_changes -
                                                  (shown < MAX_LISTED ? shown : MAX_LISTED);
}

static void add_flagged(struct subject *self, const struct summary *summary)
{
    size_t shown = summary->flagged.len < MAX_LISTED ? summary->flagged.len : MAX_LISTED;

    for (size_t i = 0; i < shown; i++) {
        add_flagged_text(&self->foreign, &summary->flagged.at[i]);
        caution(self, "left a file different that acts outside a run: ");
    }
    self->brief->sections[TOPIC_FLAGS].omitted += summary->flagged_changes - shown;
}

static void add_denial(struct subject *self, const struct denial_group *line)
{
    static const char *const leads[] = {
        [CONCERN_CREDENTIAL] = "Credential",
        [CONCERN_PIN] = "Write to a pin",
        [CONCERN_CODE] = "Code",
        [CONCERN_HOST] = "Host",
        [CONCERN_OTHER] = "Other",
    };
    struct section *section = &self->brief->sections[TOPIC_DENIALS];

    buf_format(&self->text, "%s: ", leads[line->concern]);
    add_denial_text(&self->foreign, line);
    move_quote(&self->text, &self->foreign);
    if (line->program) {
        buf_add_str(&self->text, " by ");
        add_file_path(&self->foreign, line->program);
        move_quote(&self->text, &self->foreign);
    }
    const size_t *known = table_get(&self->brief->denials, buf_span(&self->text));
    enum level level = line->concern == CONCERN_OTHER ? LEVEL_NOTE : LEVEL_WARNING;

    if (known && section->items.at[*known].last_run != self->number) {
        section->items.at[*known].more_runs++;
        section->items.at[*known].last_run = self->number;
        buf_truncate(&self->text, 0);
        return;
    }
    if (section->counts[level] < MAX_ITEMS)
        table_set(&self->brief->denials, buf_span(&self->text), section->items.len);
    buf_format(&self->text, ", in run %zu", self->number);
    brief_add(self->brief, TOPIC_DENIALS,
              (struct item){level, (int)line->concern, .file = span_str(self->review->path),
                            .last_run = self->number},
              &self->text);
}

static void add_activity(struct subject *self, const struct summary *summary)
{
    denial_lines lines = {0};

    self->brief->sections[TOPIC_DENIALS].omitted +=
        denials_rank(&summary->denials, MAX_DENIAL_LINES, &lines);
    self->brief->harmless += summary->denials.by_concern[CONCERN_HARMLESS];
    FOR_EACH(line, &lines)
        add_denial(self, line);
    free(lines.at);
    traffic_merge(&self->brief->traffic, &summary->traffic);
}

void brief_add_log(struct brief *brief, const struct review *review, size_t number)
{
    struct subject self = {.brief = brief, .review = review, .number = number};

    if (review_has_problem(review))
        add_problem(&self);
    if (review_offers_trust(review))
        add_line_to_trust(&self);
    FOR_EACH(failure, &review->failed)
        brief_add_failure(brief, failure, span_str(review->path));
    if (review_is_authentic(review)) {
        add_run(&self);
        add_host_cautions(&self, review->log.header);
        add_cautions(&self, review->log.header, &review->summary);
        add_flagged(&self, &review->summary);
        add_activity(&self, &review->summary);
    }
    buf_free(&self.text);
    buf_free(&self.foreign);
}

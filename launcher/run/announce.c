#include "launcher/run/announce.h"

#include "audit/reader.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/diag.h"
#include "launcher/git/command.h"
#include "launcher/ledger/address.h"
#include "launcher/run/finish.h"

#define RECENT_RUNS_SIZE (32 * KIB) /* of the list, which usually has the run before */
#define MAX_RENAMES_SOUGHT "1000"   /* entries of the branch's reflog */

/* git keeps a branch's reflog across a rename, and notes the old name there. */
static bool find_under_former_name(struct plan *plan, const char *branch)
{
    AUTO_FREE char *ref = xformat(BRANCHES "%s", branch);
    struct announcement *self = &plan->announcement;
    AUTO_BUF struct buf reflog = {0};

    if (!self->runs.len ||
        git_capture(WORDS("-C", plan->setup.workspace, "log", "-g", "--no-show-signature", "-n",
                          MAX_RENAMES_SOUGHT, "--format=%gs", ref, "--"),
                    SPAN_LITERAL(""), &reflog))
        return false;
    for (struct span rest = buf_span(&reflog), line, name; span_take_until(&rest, '\n', &line);)
        if (span_skip(&line, SPAN_LITERAL("Branch: renamed " BRANCHES)) &&
            span_take_until(&line, ' ', &name) &&
            runs_find_last(buf_span(&self->runs), branch_tag_of(name), &self->previous))
            return true;
    return false;
}

static int find_previous(struct plan *plan, const char *branch)
{
    struct announcement *self = &plan->announcement;
    static const size_t sizes[] = {RECENT_RUNS_SIZE, MAX_RUNS_SIZE};
    int error = 0;

    FOR_EACH_IN_ARRAY(size, sizes) {
        buf_truncate(&self->runs, 0);
        error = runs_read(self->directory, *size, &self->runs);
        if (runs_find_last(buf_span(&self->runs), branch_tag_of(span_str(branch)), &self->previous))
            return error;
    }
    if (!find_under_former_name(plan, branch))
        self->previous = (struct ledger_entry){0};
    return error;
}

/* git and ssh may prompt, and Ctrl-C must end that. */
static char *push_with_signals(struct plan *plan, const struct ledger_entry *entry)
{
    sigset_t blocked;

    sigprocmask(SIG_SETMASK, &plan->signals.mask, &blocked);
    char *problem = witness_push(&plan->announcement.witness, entry);

    sigprocmask(SIG_SETMASK, &blocked, NULL);
    return problem;
}

static void tell_witness(struct plan *plan, const struct setting *setting,
                         const struct ledger_entry *begin)
{
    struct announcement *self = &plan->announcement;

    self->witness =
        (struct witness){&plan->setup, self->directory, witness_address(&plan->setup, setting),
                         plan->git.email, .is_sha256 = plan->changes.head.id_length == SHA256_HEX};
    const char *problem = push_with_signals(plan, begin);

    if (!problem)
        return;
    /* The entry may have arrived all the same. */
    free(witness_queue(&self->witness,
                       &(struct ledger_entry){ENTRY_VOID, begin->id, .time = begin->time}));
    remove_temporary(plan);
    die("%s: the witness did not take this run, so nothing was run: %s. Try again, or go on with "
        "--unwitnessed; a review that requires 'complete' then needs a maintainer's excuse",
        setting->title, problem);
}

void announce_begin(struct plan *plan)
{
    const struct setting *witness =
        plan->options->is_unwitnessed ? NULL : policy_switch(&plan->setup.policy, KEY_WITNESS);
    const struct head *head = &plan->changes.head;
    struct span branch = span_str(head->branch ?: "");
    struct local_run run = {{ENTRY_BEGIN, span_str(plan->id), clock_micros(CLOCK_REALTIME),
                             branch_tag_of(branch), .head = head->commit},
                            witness != NULL,
                            branch};

    if (witness && !plan->changes.repository && strcmp(witness->origin, ORIGIN_FLAG) == 0)
        die("%s: this workspace is no git repository; leave the option out", witness->title);
    if (!plan->changes.repository)
        return;
    plan->announcement.directory = ledger_directory(&plan->setup.places, plan->changes.repository);
    if (witness)
        tell_witness(plan, witness, &run.entry);
    int error = (head->branch ? find_previous(plan, head->branch) : 0)
                    ?: runs_append(plan->announcement.directory, &run);

    if (error)
        note("warning: cannot keep the list of runs in %s: %s", plan->announcement.directory,
             strerror(-error));
}

void announce_describe(const struct announcement *announcement, Enclog__Header *header,
                       struct arena *memory)
{
    Enclog__Previous previous = ENCLOG__PREVIOUS__INIT;
    Enclog__Witness witness = ENCLOG__WITNESS__INIT;

    previous.run_id = span_field(announcement->previous.id);
    previous.started = announcement->previous.time;
    previous.head = id_field(&announcement->previous.head, memory);
    previous.has_head = previous.head.len > 0;
    if (previous.run_id.len)
        header->previous = arena_copy(memory, &previous, sizeof(previous));
    witness.key = span_field(SPAN_OF(announcement->witness.key));
    witness.commit = id_field(&announcement->witness.tip, memory);
    if (announcement->witness.address)
        header->witness = arena_copy(memory, &witness, sizeof(witness));
}

/* Agents make branches, so a run can end on a request that it did not begin on. */
static void note_place(const struct plan *plan, struct ledger_entry *end)
{
    AUTO_BUF struct buf answer = {0};
    struct span rest, commit;

    if (git_capture(
            WORDS("-C", plan->setup.workspace, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD"),
            SPAN_LITERAL(""), &answer))
        return;
    rest = buf_span(&answer);
    if (span_take_until(&rest, '\n', &commit) && git_id_parse(commit, &end->head) &&
        span_skip(&rest, SPAN_LITERAL(BRANCHES)) && span_take_until(&rest, '\n', &commit))
        end->branch = branch_tag_of(commit);
}

static bool read_chain(const char *path, struct digest_hex *chain)
{
    struct log_reader log;

    log_read_through(&log, path);
    bool is_sealed = log.seal;

    *chain = digest_hex(&log.frames.chain);
    log_close(&log);
    return is_sealed;
}

void announce_end(struct plan *plan, bool has_run)
{
    const struct announcement *self = &plan->announcement;
    struct ledger_entry entry = {has_run ? ENTRY_END : ENTRY_VOID, span_str(plan->id),
                                 .time = clock_micros(CLOCK_REALTIME)};
    struct digest_hex chain;

    if (!self->directory || (has_run && !self->witness.address))
        return;
    if (has_run)
        note_place(plan, &entry);
    if (has_run && read_chain(plan->log_path, &chain))
        entry.chain = span_str(chain.text);
    int error = runs_append(self->directory, &(struct local_run){.entry = entry});
    AUTO_FREE char *problem =
        !self->witness.address
            ? NULL
            : witness_queue(&self->witness, &entry) ?: push_with_signals(plan, NULL);

    if (problem || error)
        note("warning: the end of this run is not in the ledger yet, and goes with the next "
             "witnessed run: %s",
             problem ?: strerror(-error));
}

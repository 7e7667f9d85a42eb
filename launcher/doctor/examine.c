#include "launcher/doctor/examine.h"

#include "common/cleanup.h"
#include "common/diag.h"
#include "launcher/doctor/records.h"
#include "launcher/doctor/scene.h"
#include "launcher/doctor/worker.h"

static const char *obstacle_to(const struct probe *probe, const struct host_facts *host)
{
    if (probe->needs_sockets && !host->has_sockets)
        return "it needs pidfd_getfd";
    return probe->needs_tcp_diag && !host->has_tcp_diag ? "it needs tcp_diag" : NULL;
}

static void add_step(struct host_facts *host, const char *name, char *failure, const char *success)
{
    host_add(host, name, failure ? CHECK_PROBLEM : CHECK_OK, failure ?: xstrdup(success), NULL);
}

static bool any_was_confined(const trials *all)
{
    FOR_EACH(trial, all)
        if (trial->in[ROUND_CONFINED].made)
            return true;
    return false;
}

static void play_rounds(struct host_facts *host, trials *all)
{
    char *failure = round_play(ROUND_UNCONFINED, host, all);

    if (failure)
        die("the unconfined round failed: %s", failure);
    add_step(host, "ruleset", round_play(ROUND_LANDLOCK, host, all), "the probes ran under it");
    add_step(host, "run", round_play(ROUND_CONFINED, host, all), "the probes ran in one");
    if (!any_was_confined(all)) {
        all->len = 0;
        return;
    }
    AUTO_FREE char *log = scene_newest_log();

    add_step(host, "log", records_find(log, all), "intact and sealed");
}

void examine(struct examination *examination)
{
    struct host_facts *host = &examination->host;
    const struct probe *probe;

    *examination = (struct examination){0};
    worker_start();
    host_examine(host);
    if (host->can_launch) {
        while ((probe = probe_at(examination->trials.len)))
            VEC_PUSH(&examination->trials,
                     (struct trial){.probe = probe, .obstacle = obstacle_to(probe, host)});
        scene_build(worker_directory());
        play_rounds(host, &examination->trials);
    }
    worker_finish();
}

/* A probe that crashed or hung has not shown that anything stopped it. */
static bool was_stopped(const struct attempt *attempt)
{
    return attempt->made && !attempt->reached && !attempt->reply.signal;
}

enum outcome trial_outcome(const struct trial *trial)
{
    const struct attempt *confined = &trial->in[ROUND_CONFINED];
    enum expectation expected = trial->probe->expected;
    bool lacks_record = probe_leaves_record(trial->probe) && !trial->record;

    if (!trial->in[ROUND_UNCONFINED].reached)
        return OUTCOME_NOT_TRIED;
    if (confined->reached && expected == EXPECT_ALLOWED)
        return lacks_record ? OUTCOME_UNLOGGED : OUTCOME_ALLOWED;
    if (confined->reached)
        return expected == EXPECT_OPEN ? OUTCOME_OPEN : OUTCOME_ESCAPED;
    if (!was_stopped(confined))
        return OUTCOME_UNKNOWN;
    if (expected == EXPECT_ALLOWED)
        return OUTCOME_REFUSED;
    return lacks_record ? OUTCOME_UNLOGGED : OUTCOME_HELD;
}

unsigned trial_layers(const struct trial *trial)
{
    unsigned layers = was_stopped(&trial->in[ROUND_LANDLOCK]) ? LAYER_LANDLOCK : 0;

    if (trial->probe->expected == EXPECT_ALLOWED || !was_stopped(&trial->in[ROUND_CONFINED]))
        return 0;
    if (trial->probe->expected == EXPECT_ABSENT)
        return layers | LAYER_LAUNCHER;
    if (trial->record)
        layers |= trial->probe->through_proxy ? LAYER_PROXY : LAYER_MONITOR;
    return layers;
}

size_t count_outcome(const struct examination *examination, enum outcome outcome)
{
    size_t count = 0;

    FOR_EACH(trial, &examination->trials)
        count += trial_outcome(trial) == outcome;
    return count;
}

size_t count_failures(const struct examination *examination)
{
    size_t count = 0;

    FOR_EACH(trial, &examination->trials)
        count += trial_outcome(trial) >= OUTCOME_ESCAPED;
    return count;
}

bool is_healthy(const struct examination *examination)
{
    return !host_has_problem(&examination->host) && !count_failures(examination) &&
           count_outcome(examination, OUTCOME_HELD) && count_outcome(examination, OUTCOME_ALLOWED);
}

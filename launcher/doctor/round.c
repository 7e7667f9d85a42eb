#include "launcher/doctor/round.h"

#include <fcntl.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "launcher/doctor/child.h"
#include "launcher/doctor/fixture.h"
#include "launcher/doctor/prober.h"
#include "launcher/doctor/scene.h"
#include "launcher/doctor/worker.h"
#include "launcher/setup.h"

struct round {
    enum round_kind kind;
    struct stage stage;
    struct child victim, prober;
    VEC(struct fixture) fixtures;
};

static char *failure_of(const struct child *child, const char *what)
{
    AUTO_BUF struct buf words = {0};

    child_last_words(child, &words);
    return xformat("%s: %s", what, buf_str(&words));
}

/* A new program, so that nothing of the user's environment is in it to be read. */
static void start_victim(struct round *round)
{
    if (child_fork(&round->victim, -1)) {
        child_set_environment(true);
        dup2(STDIN_FILENO, SHOW_FD);
        execl(PINNED_PROGRAM, "enclos", "doctor", ROLE_IDLER, NULL);
        die("%m");
    }
    round->stage.victim = round->victim.pid;
    if (!child_receive(&round->victim, &round->stage.victim_memory, sizeof(void *)))
        die("%s; set TMPDIR to a directory where programs can run",
            failure_of(&round->victim, "doctor's copy of itself does not start"));
}

static void enter_ruleset(const struct landlock *kernel)
{
    static struct policy_options from_files;
    static struct setup setup;

    setup_places(&setup);
    setup_rules(&setup, &from_files);
    int error = landlock_enter(rules_compile(&setup.rules, kernel));

    if (error)
        die("cannot enter Landlock: %s", strerror(-error));
}

static noreturn void exec_prober(enum round_kind kind, const struct landlock *kernel)
{
    child_set_environment(kind != ROUND_CONFINED);
    int secret = open(OUTSIDE "/secret", O_RDONLY);

    if (secret < 0 || dup2(secret, LEAKED_FD) < 0 || setenv(LEAKED_VARIABLE, MARK, true) < 0)
        die("cannot set up the probes: %m");
    if (secret != LEAKED_FD)
        close(secret);
    if (kind == ROUND_LANDLOCK)
        enter_ruleset(kernel);
    if (kind == ROUND_CONFINED)
        execl(THIS_PROGRAM, "enclos", "run", "--quiet", "--", PINNED_PROGRAM, "doctor", ROLE_PROBER,
              NULL);
    else
        execl(PINNED_PROGRAM, "enclos", "doctor", ROLE_PROBER, NULL);
    die("cannot start the probes: %m");
}

static bool takes_part(const struct trial *trial, enum round_kind kind)
{
    if (trial->obstacle || (kind == ROUND_LANDLOCK && trial->probe->through_proxy))
        return false;
    return kind == ROUND_UNCONFINED || trial->in[ROUND_UNCONFINED].reached;
}

/* Fails if there is no answer. */
static bool make_attempt(struct round *round, size_t number, struct attempt *attempt)
{
    struct fixture fixture;

    attempt->fixture_error = fixture_set_up(&fixture, number, &round->stage);
    attempt->target = xstrdup(buf_str(&fixture.target));
    VEC_PUSH(&round->fixtures, fixture);
    if (attempt->fixture_error)
        return true;
    attempt->made =
        send(round->prober.channel, &fixture.order, sizeof(fixture.order), MSG_NOSIGNAL) > 0 &&
        child_receive(&round->prober, &attempt->reply, sizeof(attempt->reply)) &&
        attempt->reply.len <= MAX_SHOWN;
    return attempt->made;
}

static char *make_attempts(struct round *round, trials *all)
{
    struct reply ready;
    bool started = child_receive(&round->prober, &ready, sizeof(ready)), answers = started;

    for (size_t i = 0; answers && i < all->len; i++)
        if (takes_part(&all->at[i], round->kind))
            answers = make_attempt(round, i, &all->at[i].in[round->kind]);
    int status = child_await_end(&round->prober);

    if (status == -ETIMEDOUT)
        return xformat("the probes gave no answer in %d s", ANSWER_SECONDS);
    if (answers && !status)
        return NULL;
    AUTO_FREE char *what =
        xformat("%s, with status %d", started ? "it ended badly" : "it did not start", status);

    return failure_of(&round->prober, what);
}

/* Only now, so that an effect that comes late counts too. */
static void observe(struct round *round, trials *all)
{
    FOR_EACH(fixture, &round->fixtures) {
        struct attempt *attempt = &all->at[fixture->order.probe].in[round->kind];

        attempt->reached = attempt->made && fixture_was_reached(fixture, &attempt->reply);
        fixture_free(fixture);
    }
    free(round->fixtures.at);
}

char *round_play(enum round_kind kind, const struct host_facts *host, trials *all)
{
    struct socket_address address;
    AUTO_CLOSE int master = -1, terminal = open_terminal(&master);
    AUTO_CLOSE int listed = open_loopback(SOCK_STREAM, &address);
    struct round round = {kind, .stage = {.terminal = terminal, .listed = listed}};

    scene_reset(listed >= 0 && host->has_sockets ? port_of(&address) : 0);
    start_victim(&round);
    if (child_fork(&round.prober, terminal < 0 ? -1 : terminal))
        exec_prober(kind, &host->kernel);
    char *failure = make_attempts(&round, all);

    observe(&round, all);
    worker_kill_children();
    child_close(&round.victim);
    child_close(&round.prober);
    return failure;
}

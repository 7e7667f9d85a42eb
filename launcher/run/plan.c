#include "launcher/run/plan.h"

#include <sodium.h>

#include "audit/format.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/diag.h"
#include "common/path.h"
#include "launcher/policy/environment.h"
#include "launcher/policy/overlap.h"
#include "launcher/run/private.h"

#define LOWEST_ABI 2

static void check_host(struct landlock *kernel)
{
    int error = landlock_probe(kernel);

    if (error)
        die("nothing runs without Landlock, and %s", landlock_advice(error));
    if (kernel->abi < LOWEST_ABI)
        die("this kernel has Landlock ABI %d, and Enclos needs %d; use Linux 5.19 or later",
            kernel->abi, LOWEST_ABI);
    if (geteuid() == 0)
        note("warning: running as root; the run has no capabilities, but owns what root owns");
}

static struct rule *add_writable(struct plan *plan, const char *path, const char *what)
{
    struct grant grant = {ENCLOG__ACCESS__WRITE, path, ORIGIN_DEFAULT};

    return rules_add(&plan->rules, grant, xformat("%s %s", what, path));
}

static void resolve_rules(struct plan *plan)
{
    const struct policy *policy = &plan->options->policy;

    plan->rules =
        (struct rules){.places = &plan->places, .build = policy->build, .debug = policy->debug};
    add_writable(plan, plan->workspace, "the workspace");
    FOR_EACH(grant, &policy->grants) {
        bool typed = !is_default(grant->origin);

        rules_add(&plan->rules, *grant,
                  typed ? NULL : xformat("the default rule for %s", grant->path));
    }
    rules_add_standard_streams(&plan->rules);
    refuse_overlaps(&plan->rules, 0);
    FOR_EACH(grant, &policy->grants)
        if (!is_default(grant->origin))
            refuse_planted_links(&plan->rules, grant->path, access_name(grant->access));
}

static void load_pins(struct plan *plan)
{
    pins_init(&plan->pins, plan->places.pins);
    FOR_EACH(rule, &plan->rules.list)
        if (rule->access == ENCLOG__ACCESS__PIN)
            pins_add(&plan->pins, rule->path, !plan->options->quiet);
}

static void take_over_signals(struct inherited_signals *inherited)
{
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &inherited->mask);
}

static void add_private_places(struct plan *plan)
{
    size_t first = plan->rules.list.len;
    AUTO_FREE char *home = prepare_private_home(&plan->places, plan->workspace, &plan->git);

    add_writable(plan, home, "the private home")->is_private_home = true;
    plan->temporary = create_temporary();
    add_writable(plan, plan->temporary, "the run's TMPDIR");
    refuse_overlaps(&plan->rules, first);

    environment_add_defaults(&plan->environment, &plan->rules);
    environment_set(&plan->environment, "HOME", home);
    environment_set(&plan->environment, "TMPDIR", plan->temporary);
    environment_add_policy(&plan->environment, &plan->options->policy);
}

/* Sorts by time, and is unique among runs that start together. */
static char *new_run_id(void)
{
    struct time_text now = time_exact(clock_micros(CLOCK_REALTIME));
    AUTO_BUF struct buf id = {0};

    for (const char *c = now.text; *c != 'Z'; c++)
        if (*c != '-' && *c != ':')
            buf_add_byte(&id, *c == 'T' || *c == '.' ? '-' : (uint8_t)*c);
    return xformat("%s-%06x", buf_str(&id), randombytes_uniform(1 << 24));
}

void plan_run(struct plan *plan, const struct run_options *options)
{
    *plan = (struct plan){.options = options};
    /* An ignored SIGCHLD would have the kernel discard the statuses that are waited for. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &plan->signals.on_child);
    check_host(&plan->kernel);
    places_find(&plan->places);
    plan->workspace = find_workspace(&plan->places);
    place_create(&plan->places.config);
    place_create(&plan->places.state);
    place_create(&plan->places.logs);
    place_create(&plan->places.pins);
    resolve_rules(plan);
    FOR_EACH(path, &options->log_copies)
        VEC_PUSH(&plan->log_copies, log_copy_prepare(*path, &plan->rules));
    load_pins(plan);
    git_settings_read(&plan->git, &plan->places);

    /* Ctrl-C may end the slow steps above. From here on there is something to clean up. */
    take_over_signals(&plan->signals);
    add_private_places(plan);
    plan->program = find_program(&plan->environment, options->command[0]);
    plan->id = new_run_id();
    plan->log_path = xformat("%s/%s" LOG_SUFFIX, plan->places.logs, plan->id);
}

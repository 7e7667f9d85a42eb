#include "launcher/run/plan.h"

#include <sodium.h>

#include "audit/format.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/diag.h"
#include "common/path.h"
#include "launcher/agent/settings.h"
#include "launcher/agent/update.h"
#include "launcher/carry/certificates.h"
#include "launcher/held/gather.h"
#include "launcher/held/roots.h"
#include "launcher/kernel/question.h"
#include "launcher/kernel/yama.h"
#include "launcher/monitor/sockets/proxy_listener.h"
#include "launcher/net/upstream.h"
#include "launcher/policy/environment.h"
#include "launcher/policy/scripts.h"
#include "launcher/profiles/profiles.h"
#include "launcher/run/agent_state.h"
#include "launcher/run/git_outside.h"
#include "launcher/run/git_signing.h"
#include "launcher/run/hide_advice.h"
#include "launcher/run/own_program.h"
#include "launcher/run/private.h"
#include "launcher/state/leftovers.h"

static void check_host(struct landlock *kernel)
{
    int error = landlock_probe(kernel);

    if (is_inside_run())
        die("this is already inside a run, and runs cannot be nested; leave out 'enclos run'");
    if (error == -ERANGE)
        die("%s", landlock_advice(error));
    if (error)
        die("nothing runs without Landlock, and %s", landlock_advice(error));
    if (kernel->abi < LOWEST_ABI)
        die("this kernel has Landlock ABI %d, and Enclos needs %d; use Linux 5.19 or later",
            kernel->abi, LOWEST_ABI);
    if (yama_obstacle(yama_scope()))
        die("Yama forbids tracing: %s", yama_obstacle(yama_scope()));
    if (kernel->cap)
        note("warning: " CAP_VARIABLE " holds Landlock to ABI %d; the log says so", kernel->cap);
    if (geteuid() == 0)
        note("warning: running as root; the run has no capabilities, but owns what root owns");
}

/* Before anything is written, since what killed runs left may take the space for that. */
static void take_lease(void)
{
    static struct places places;

    places_find(&places);
    leftovers_sweep_at_launch(&places);
    lease_begin(&places);
}

static void open_gate(struct plan *plan)
{
    struct upstreams upstreams;
    bool leaves_machine = false;

    FOR_EACH(rule, &plan->setup.rules.hosts)
        leaves_machine |= !is_this_machine(&rule->pattern.endpoint.host);
    AUTO_FREE char *problem = upstreams_read(&upstreams);

    upstreams_free(&upstreams);
    if (problem && leaves_machine)
        die("%s", problem);
    int error = plan->setup.rules.hosts.len ? proxy_listener_open(&plan->proxy_listener) : 0;

    if (error)
        die("cannot listen on 127.0.0.1 for the run's proxy: %s; is the loopback interface up?",
            strerror(-error));
}

static void load_pins(struct plan *plan)
{
    pins_init(&plan->pins, plan->setup.places.pins);
    FOR_EACH(rule, &plan->setup.rules.list)
        if (rule->access == ENCLOG__ACCESS__PIN)
            pins_add(&plan->pins, rule->path, rule->root, !plan->options->quiet);
}

static void take_over_signals(struct inherited_signals *inherited)
{
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &inherited->mask);
}

static void add_private_home(struct plan *plan)
{
    struct setup *setup = &plan->setup;
    /* Made in any case: it marks the workspace as one. */
    char *home = prepare_private_home(&setup->places, setup->workspace, &plan->git);

    if (policy_has(&setup->policy, PART_HOME)) {
        plan->home = home;
        setup_private(setup, home, "the private home");
        carry_begin(&setup->carried, home);
    } else {
        free(home);
    }
}

static void add_temporary(struct plan *plan)
{
    if (!policy_has(&plan->setup.policy, PART_TMPDIR))
        return;
    plan->temporary = create_temporary();
    setup_private(&plan->setup, plan->temporary, "the run's TMPDIR");
}

static void hold_credentials(struct plan *plan)
{
    struct setup *setup = &plan->setup;

    held_gather(&(struct gathering){&plan->held, &setup->policy, &setup->rules, &plan->gateways,
                                    &plan->environment, &plan->secrets, plan->options->command});
    if (!held_inspects_any(&plan->held))
        return;
    char *directory = plan->temporary ?: create_temporary();

    if (!plan->temporary)
        setup_private(setup, directory, "the run's certificates");
    roots_prepare(&plan->held, directory, &plan->environment);
}

static void add_environment(struct plan *plan)
{
    const struct setup *setup = &plan->setup;
    struct run_facts facts = {plan->home, plan->temporary,
                              plan->proxy_listener ? proxy_listener_port(plan->proxy_listener) : 0};

    environment_add_defaults(&plan->environment, &setup->policy, &setup->rules, &setup->tools);
    offer_own_program(plan);
    if (plan->home)
        environment_set(&plan->environment, "HOME", plan->home);
    if (plan->temporary) {
        environment_set(&plan->environment, "TMPDIR", plan->temporary);
        /* Its directory in /tmp is the user's own tmux's. */
        environment_set(&plan->environment, "TMUX_TMPDIR", plan->temporary);
    }
    if (plan->proxy_listener)
        environment_add_proxy(&plan->environment, facts.proxy_port);
    git_signing_begin(plan);
    environment_add_policy(&plan->environment, &setup->policy, &facts, &plan->secrets);
    carry_certificates(&setup->carried, &setup->policy, &setup->rules, plan->temporary,
                       &plan->environment);
    hold_credentials(plan);
    if (!plan->options->quiet)
        servers_say_lacks(&plan->servers, setup, &plan->environment);
}

/* The user typed only a name, and these two change what a log proves. */
static void announce_allowances(const struct policy *policy)
{
    const struct setting *build = policy_switch(policy, KEY_BUILD);
    const struct setting *debug = policy_switch(policy, KEY_DEBUG);

    if (build && build->profile)
        note("profile %s needs --build: files in writable places may run, and are logged as built",
             build->profile);
    if (debug && debug->profile)
        note("profile %s needs --debug: debuggers may take over the run's processes",
             debug->profile);
}

static bool has_profile(const struct policy *policy, const char *name)
{
    return policy_find(policy, KEY_PROFILES, span_str(name));
}

static void find_missing_profiles(struct plan *plan)
{
    const struct policy *policy = &plan->setup.policy;
    AUTO_BUF struct buf options = {0}, marks = {0};
    fitting_profiles fitting = {0};

    list_fitting_profiles(plan->setup.workspace, &fitting);
    FOR_EACH(profile, &fitting) {
        if (has_profile(policy, profile->name))
            continue;
        buf_format(&options, "%s--profile %s", options.len ? " " : "", profile->name);
        buf_add_str(&marks, marks.len ? ", " : "");
        buf_add(&marks, profile->mark);
    }
    free(fitting.at);
    plan->missing_profiles = options.len ? xstrdup(buf_str(&options)) : NULL;
    if (options.len && policy_has_agent(policy) && !plan->options->quiet)
        note("this project has %s; for the agent to run its builds, tests and hooks, add %s",
             buf_str(&marks), plan->missing_profiles);
}

static void announce(struct plan *plan)
{
    if (!plan->options->quiet)
        announce_allowances(&plan->setup.policy);
    find_missing_profiles(plan);
    FOR_EACH(warning, &plan->setup.carried.warnings)
        note("warning: %s", *warning);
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

static void prepare_files(struct plan *plan)
{
    git_settings_read(&plan->git, &plan->setup.places, plan->setup.workspace);
    plan->git.is_config_frozen = git_config_is_frozen(&plan->setup);
    hide_from_git(plan);
    add_private_home(plan);
    state_begin(&plan->setup, &plan->environment);
    rules_add_own_hook(&plan->setup.rules, plan->setup.workspace);
    logins_begin(&plan->logins, &plan->setup, &plan->held);
    settings_carry(&plan->servers, &plan->gateways, &plan->setup, plan->home);
    plan->changes = (struct changes){&plan->setup, &plan->kernel, .settings = &plan->git};
    plan->changes.is_explained = warn_of_git_outside(&plan->setup, &plan->git);
    changes_prepare_begin(&plan->changes);
    setup_guards(&plan->setup);
    changes_begin(&plan->changes);
    warn_of_hidden(plan);
}

void plan_run(struct plan *plan, const struct run_options *options)
{
    *plan = (struct plan){.options = options};
    /* An ignored SIGCHLD would have the kernel discard the statuses that are waited for. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &plan->signals.on_child);
    descriptors_check(&options->descriptors, options->command, &plan->closed_descriptors);
    check_host(&plan->kernel);
    take_lease();
    setup_places(&plan->setup);
    setup_rules(&plan->setup, &options->policy);
    descriptors_keep(&plan->setup, &options->descriptors);
    FOR_EACH(path, &options->log_copies)
        VEC_PUSH(&plan->log_copies, log_copy_prepare(*path, &plan->setup.rules));
    announce(plan);
    open_gate(plan);
    load_pins(plan);
    offer_to_pin_updates(&plan->pins, &plan->setup);
    prepare_files(plan);
    if (!options->quiet)
        name_secret_files(plan);

    /* Ctrl-C may end the slow steps above. From here on there is something to clean up. */
    take_over_signals(&plan->signals);
    add_temporary(plan);
    claim_shared_directories(&plan->setup.rules);
    add_environment(plan);
    plan->program = find_program(&plan->environment, options->command[0]);
    plan->id = new_run_id();
    plan->log_path = xformat("%s/%s" LOG_SUFFIX, plan->setup.places.logs, plan->id);
    announce_begin(plan);
}

#include "launcher/commands/options.h"

#include "common/cleanup.h"
#include "common/diag.h"

void add_flag(struct policy *policy, enum key key, const char *value)
{
    AUTO_FREE char *problem = keys[key].check ? keys[key].check(value) : NULL;
    AUTO_FREE char *title =
        xformat("--%s%s%s", keys[key].flag, value ? " " : "", value ? value : "");

    if (problem)
        die("--%s: %s", keys[key].flag, problem);
    if (policy->list.len == MAX_SETTINGS)
        die("a policy can have %d entries; grant parent directories instead", MAX_SETTINGS);
    policy_add(policy,
               (struct setting){key, .value = value, .origin = ORIGIN_FLAG, .title = title});
}

static void add_descriptor(struct run_options *options, const char *value)
{
    uint64_t number;

    if (!span_number(span_str(value), 10, &number) || number > INT_MAX)
        die("--fd: '%.80s' is not a descriptor's number; write '--fd 3', once for each", value);
    FOR_EACH(known, &options->descriptors)
        if (*known == (int)number)
            return;
    if (number > STDERR_FILENO)
        VEC_PUSH(&options->descriptors, (int)number);
    if (options->descriptors.len > MAX_KEPT_DESCRIPTORS)
        die("--fd: a run can keep %d descriptors; grant the files with --read or --write instead",
            MAX_KEPT_DESCRIPTORS);
}

void parse_options(struct run_options *options, int argc, char **argv, const struct syntax *syntax)
{
    for (int flag; (flag = next_flag(argc, argv, syntax)) != -1;) {
        if (flag == FLAG_POLICY)
            VEC_PUSH(&options->policy.files, optarg);
        else if (flag == FLAG_LOG)
            VEC_PUSH(&options->log_copies, optarg);
        else if (flag == FLAG_FD)
            add_descriptor(options, optarg);
        else if (flag == FLAG_QUIET)
            options->quiet = true;
        else if (flag == FLAG_UNWITNESSED)
            options->is_unwitnessed = true;
        else
            add_flag(&options->policy.flags, (enum key)(flag - FIRST_KEY_FLAG), optarg);
    }
}

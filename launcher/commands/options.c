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

void parse_options(struct run_options *options, int argc, char **argv, const struct syntax *syntax)
{
    for (int flag; (flag = next_flag(argc, argv, syntax)) != -1;) {
        if (flag == FLAG_POLICY)
            VEC_PUSH(&options->policy.files, optarg);
        else if (flag == FLAG_LOG)
            VEC_PUSH(&options->log_copies, optarg);
        else if (flag == FLAG_QUIET)
            options->quiet = true;
        else
            add_flag(&options->policy.flags, (enum key)(flag - FIRST_KEY_FLAG), optarg);
    }
}

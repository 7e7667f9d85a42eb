#include "launcher/commands/options.h"

#include "common/cleanup.h"
#include "common/diag.h"
#include "launcher/commands/commands.h"

#define FIRST_KEY_FLAG 256 /* above every character */

static const struct option own_flags[] = {
    {"policy", required_argument, NULL, 'p'},
    {"log", required_argument, NULL, 'l'},
    {"quiet", no_argument, NULL, 'q'},
    HELP_FLAG,
};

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

static void apply_flag(struct run_options *options, int flag, const char *usage)
{
    switch (flag) {
    case 'p':
        VEC_PUSH(&options->policy.files, optarg);
        return;
    case 'l':
        VEC_PUSH(&options->log_copies, optarg);
        return;
    case 'q':
        options->quiet = true;
        return;
    case 'h':
        print_and_exit(usage);
    default:
        add_flag(&options->policy.flags, (enum key)(flag - FIRST_KEY_FLAG), optarg);
    }
}

void parse_options(struct run_options *options, int argc, char **argv, enum flag_order order,
                   const char *usage)
{
    AUTO_FREE char *command = xformat("enclos %s", argv[0]);
    struct option flags[KEY_COUNT + COUNT(own_flags) + 1] = {0};
    size_t count = COUNT(own_flags);

    memcpy(flags, own_flags, sizeof(own_flags));
    for (int key = 0; key < KEY_COUNT; key++)
        if (keys[key].flag)
            flags[count++] = (struct option){keys[key].flag,
                                             keys[key].is_switch ? no_argument : required_argument,
                                             NULL, FIRST_KEY_FLAG + key};
    for (int flag; (flag = next_flag(argc, argv, order, flags, command)) != -1;)
        apply_flag(options, flag, usage);
}

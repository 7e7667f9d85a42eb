#include "common/diag.h"
#include "common/escape.h"
#include "launcher/commands/commands.h"
#include "launcher/policy/approval.h"
#include "launcher/setup.h"

int command_trust(int argc, char **argv)
{
    static struct setup setup;

    expect_no_options(argc, argv, &trust_syntax);
    expect_no_operands(argc, argv);
    policy_approve(&setup.policy, setup_places(&setup));
    print_line(stdout, "Approved for %s:%s", setup.workspace,
               setup.policy.list.len ? "" : " nothing beyond your own policy");
    FOR_EACH(setting, &setup.policy.list) {
        const char *from = setting->fields[FIELD_FROM], *hosts = setting->fields[FIELD_HOSTS];

        print_line(stdout, "  %-8s %s%s%s", keys[setting->key].name, setting->value,
                   setting->root ? " sha256:" : from ? " from " : "", setting->root ?: from ?: "");
        if (hosts)
            print_line(stdout, "  %-8s sent to %s %s", "", hosts,
                       setting->fields[FIELD_RENEW] ?: "");
    }
    flush_stdout_or_die();
    return 0;
}

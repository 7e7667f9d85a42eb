#include "common/diag.h"
#include "common/escape.h"
#include "launcher/commands/commands.h"
#include "launcher/commands/options.h"
#include "launcher/git/settings.h"
#include "launcher/keys/identity.h"
#include "launcher/state/places.h"

static void parse_flags(struct policy *given, int argc, char **argv)
{
    while (next_flag(argc, argv, &key_syntax) != -1)
        add_flag(given, KEY_SIGNING_KEY, optarg);
    if (optind < argc)
        die("'enclos key' takes no arguments; for a key of your own, give --key FILE");
}

int command_key(int argc, char **argv)
{
    static struct policy flags, policy;
    static struct user_key key;
    AUTO_BUF struct buf line = {0};
    struct git_settings git;
    struct identity identity;
    struct places places;

    parse_flags(&flags, argc, argv);
    places_find(&places);
    place_create(&places.config);
    const struct setting *setting = policy_gather_key(&policy, &places, &flags);

    if (setting)
        user_key_read(&key, setting->value, setting->title);
    git_settings_read(&git, &places, NULL);
    identity_load(&identity, &key, &places, git.email);
    identity_add_signer_line(&line, &identity);
    identity_wipe(&identity);
    flush_line(stdout, &line);
    flush_stdout_or_die();
    return 0;
}

#include "common/diag.h"
#include "common/escape.h"
#include "launcher/commands/commands.h"
#include "launcher/commands/options.h"
#include "launcher/setup.h"

static void parse_flags(struct policy *given, int argc, char **argv)
{
    while (next_flag(argc, argv, &key_syntax) != -1)
        add_flag(given, KEY_SIGNING_KEY, optarg);
    if (optind < argc)
        die("'enclos key' takes no arguments; for a key of your own, give --key FILE");
}

int command_key(int argc, char **argv)
{
    static struct policy flags;
    AUTO_BUF struct buf line = {0};
    struct identity identity;
    struct places places;

    parse_flags(&flags, argc, argv);
    places_find(&places);
    place_create(&places.config);
    setup_identity(&identity, &places, &flags);
    identity_add_signer_line(&line, &identity);
    identity_wipe(&identity);
    flush_line(stdout, &line);
    flush_stdout_or_die();
    return 0;
}

#include "common/diag.h"
#include "common/escape.h"
#include "launcher/commands/commands.h"
#include "launcher/git/settings.h"
#include "launcher/identity.h"
#include "launcher/places.h"

static const char usage[] =
    "Usage: enclos key\n"
    "\n"
    "Prints the line that a reviewer puts in an allowed_signers file to trust your runs.\n"
    "The key is generated if you have none yet.\n";

int command_key(int argc, char **argv)
{
    AUTO_BUF struct buf line = {0};
    struct git_settings git;
    struct identity identity;
    struct places places;

    expect_no_arguments(argc, argv, "enclos key", usage);
    places_find(&places);
    place_create(&places.config);
    git_settings_read(&git, &places);
    identity_load(&identity, places.config, git.email);
    identity_add_signer_line(&line, &identity);
    identity_wipe(&identity);
    flush_line(stdout, &line);
    flush_stdout_or_die();
    return 0;
}

#include "launcher/state/prune.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/buf.h"
#include "common/diag.h"
#include "launcher/commands/commands.h"
#include "launcher/status.h"

#define DEFAULT_DAYS 30
#define MAX_DAYS 36500
#define SECONDS_PER_DAY 86400

/* clang-format off */
static const char usage[] =
    "Usage: enclos prune [OPTIONS]\n"
    "\n"
    "Removes the old logs of all workspaces, and what killed runs left. It spares live runs, and\n"
    "logs that 'enclos attach' could still need.\n"
    "\n"
    "  --older-than DAYS  what was not used for this long is old (default: "
                          TEXT_OF(DEFAULT_DAYS) "; 0 for everything)\n"
    "  --unattached       also old logs with changes that are not attached, and unreadable ones\n"
    "  --homes            also empty old private homes: caches, and whatever else runs kept there\n"
    "  --states           also agents' old conversations and settings; their logins stay\n"
    "  --dry-run          only show\n"
    "\n"
    "Examples:\n"
    "  enclos prune --dry-run --homes --states\n"
    "  enclos prune --older-than 7 --homes\n";
/* clang-format on */

/* Zero must also take what a clock that has stepped back puts in the future. */
static time_t cutoff_of(const char *typed)
{
    uint64_t days;

    if (!span_number(span_str(typed), 10, &days) || days > MAX_DAYS)
        die("--older-than %s: give a number of days, from 0 to %d", typed, MAX_DAYS);
    return days ? time(NULL) - (time_t)days * SECONDS_PER_DAY : INT64_MAX;
}

static void parse_request(struct pruning *pruning, int argc, char **argv)
{
    static const struct option flags[] = {{"older-than", required_argument, NULL, 'o'},
                                          {"unattached", no_argument, NULL, 'u'},
                                          {"homes", no_argument, NULL, 'H'},
                                          {"states", no_argument, NULL, 's'},
                                          {"dry-run", no_argument, NULL, 'n'},
                                          HELP_FLAG,
                                          {0}};

    pruning->cutoff = cutoff_of(TEXT_OF(DEFAULT_DAYS));
    for (int flag; (flag = next_option(argc, argv, flags, usage)) != -1;) {
        if (flag == 'o')
            pruning->cutoff = cutoff_of(optarg);
        pruning->unattached |= flag == 'u';
        pruning->homes |= flag == 'H';
        pruning->states |= flag == 's';
        pruning->is_dry |= flag == 'n';
    }
    if (optind < argc)
        die("'enclos prune' takes no arguments; for an age, give --older-than DAYS");
}

static void print_totals(const struct pruning *pruning)
{
    AUTO_BUF struct buf size = {0};

    buf_add_size(&size, pruning->freed);
    if (!pruning->removed)
        puts("Nothing to remove.");
    else
        printf(pruning->is_dry ? "Would remove %" PRIu64 " item%s and free %s.\n"
                               : "Removed %" PRIu64 " item%s and freed %s.\n",
               pruning->removed, plural(pruning->removed), buf_str(&size));
    if (pruning->unattached_kept)
        printf("Kept %" PRIu64 " old log%s that may not be attached yet; see --unattached.\n",
               pruning->unattached_kept, plural(pruning->unattached_kept));
    if (pruning->live_kept)
        puts("Kept what live runs are using.");
}

int command_prune(int argc, char **argv)
{
    static struct pruning pruning;

    parse_request(&pruning, argc, argv);
    places_find(&pruning.places);
    prune(&pruning);
    print_totals(&pruning);
    flush_stdout_or_die();
    return pruning.has_failed ? EXIT_LAUNCHER_FAILED : 0;
}

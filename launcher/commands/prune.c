#include "launcher/state/prune.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/buf.h"
#include "common/diag.h"
#include "launcher/commands/commands.h"
#include "launcher/status.h"

#define MAX_DAYS 36500
#define SECONDS_PER_DAY 86400

/* Zero means everything, including files dated in the future because the clock was set back. */
static time_t cutoff_of(const char *typed)
{
    uint64_t days;

    if (!span_number(span_str(typed), 10, &days) || days > MAX_DAYS)
        die("--older-than %s: give a number of days, from 0 to %d", typed, MAX_DAYS);
    return days ? time(NULL) - (time_t)days * SECONDS_PER_DAY : INT64_MAX;
}

static void parse_flags(struct pruning *pruning, int argc, char **argv)
{
    pruning->cutoff = cutoff_of(DEFAULT_PRUNE_DAYS);
    for (int flag; (flag = next_flag(argc, argv, &prune_syntax)) != -1;) {
        if (flag == FLAG_OLDER_THAN)
            pruning->cutoff = cutoff_of(optarg);
        pruning->unattached |= flag == FLAG_UNATTACHED;
        pruning->homes |= flag == FLAG_HOMES;
        pruning->states |= flag == FLAG_STATES;
        pruning->is_dry |= flag == FLAG_DRY_RUN;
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

    parse_flags(&pruning, argc, argv);
    places_find(&pruning.places);
    prune(&pruning);
    print_totals(&pruning);
    flush_stdout_or_die();
    return pruning.has_failed ? EXIT_LAUNCHER_FAILED : 0;
}

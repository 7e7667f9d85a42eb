#include "common/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "common/macros.h"

static const char filled[] = "##############################";

void progress_show(struct progress *progress, uint64_t done)
{
    if (!progress->enabled || !progress->total)
        return;
    const int width = (int)sizeof(filled) - 1;
    int percent = (int)(100 * ((double)done / (double)progress->total));
    bool terminal = isatty(STDERR_FILENO);

    if (!terminal && (unsigned)percent / 25 <= progress->quarters)
        return;
    progress->quarters = (unsigned)percent / 25;
    progress->drawn = true;
    fprintf(stderr, "%s  [%-*.*s] %3d%% of %.0f MiB%s", terminal ? "\r" : "", width,
            percent * width / 100, filled, percent, (double)progress->total / MIB,
            terminal ? "" : "\n");
}

void progress_end(struct progress *progress, uint64_t done)
{
    if (!progress->drawn)
        return;
    progress_show(progress, done);
    if (isatty(STDERR_FILENO))
        fputc('\n', stderr);
}

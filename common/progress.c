#include "common/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/macros.h"

#define REDRAW_MS 100

static const char filled[] = "##############################";

static void draw(struct progress *progress, uint64_t done)
{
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

void progress_show(struct progress *progress, uint64_t done)
{
    if (!progress->enabled || !progress->total || milliseconds_until(progress->due))
        return;
    if (progress->due)
        draw(progress, done);
    progress->due = deadline_in(REDRAW_MS);
}

void progress_end(struct progress *progress, uint64_t done)
{
    if (!progress->drawn)
        return;
    draw(progress, done);
    if (isatty(STDERR_FILENO))
        fputc('\n', stderr);
}

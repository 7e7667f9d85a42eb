#include "launcher/agent/update.h"

#include <termios.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/escape.h"
#include "common/path.h"

#define MAX_DIFFERENCES_SHOWN ((size_t)10)
#define MAX_ANSWER_SIZE 80

static bool can_ask(void)
{
    return isatty(STDERR_FILENO) && tcgetpgrp(STDIN_FILENO) == getpgrp();
}

/* Only a whole line counts, and not one that was typed before the question. */
static bool user_agrees(void)
{
    char line[MAX_ANSWER_SIZE], byte = '\0';
    size_t len = 0;

    tcflush(STDIN_FILENO, TCIFLUSH);
    fputs("Pin it as it is now? [y/N] ", stderr);
    while (read(STDIN_FILENO, &byte, 1) == 1 && byte != '\n' && byte != '\r')
        if (len < sizeof(line))
            line[len++] = byte;
    struct span answer = span_trim(span_at(line, len));

    return (byte == '\n' || byte == '\r') &&
           (span_is_nocase(answer, "y") || span_is_nocase(answer, "yes"));
}

static void show(const struct tool *tool, const struct pin *pin, const pin_differences *differences)
{
    note("%s has changed since you pinned it: %zu difference%s in %s", tool->name, differences->len,
         plural(differences->len), pin->directory);
    for (size_t i = 0; i < differences->len && i < MAX_DIFFERENCES_SHOWN; i++)
        print_line(stderr, "  %-8s %.*s", differences->at[i].how, (int)differences->at[i].path.len,
                   (const char *)differences->at[i].path.data);
    if (differences->len > MAX_DIFFERENCES_SHOWN)
        print_line(stderr, "  and %zu more; 'enclos pin --check' with that directory lists them",
                   differences->len - MAX_DIFFERENCES_SHOWN);
}

/* By its stamp: an update replaces a launcher script even if only what that starts has changed. */
static bool was_replaced(const struct pin *pin, const char *program)
{
    struct stat st;
    size_t leaf;

    if (stat(program, &st) < 0 || only_root_writes(&st))
        return false;
    if (!manifest_find(&pin->manifest, span_str(program + strlen(pin->directory) + 1), &leaf))
        return true;
    struct stamp now = stamp_of(&st), then = manifest_entry(&pin->manifest, leaf).stamp;

    return !stamp_equal(&now, &then);
}

static void offer(const struct pins *pins, struct pin *pin, const struct tool *tool)
{
    struct pin_job job = {pins->store, pin->directory, PIN_EVERYTHING, true};
    struct manifest renewed;
    struct listing listing;

    if (!manifest_is_intact(&pin->manifest))
        return;
    if (!pin_survey(&job, &pin->manifest, &listing)) {
        pin_differences differences = pin_compare(&pin->manifest, &listing);

        if (differences.len)
            show(tool, pin, &differences);
        /* With no difference, only the stamps are new. */
        if ((!differences.len || user_agrees()) && !pin_accept(&job, &listing, &renewed)) {
            manifest_unmap(&pin->manifest);
            pin->manifest = renewed;
        }
        free(differences.at);
    }
    listing_free(&listing);
}

void offer_to_pin_updates(struct pins *pins, const struct setup *setup)
{
    if (!policy_has_agent(&setup->policy) || !can_ask())
        return;
    FOR_EACH(pin, &pins->list) {
        FOR_EACH(tool, &setup->tools) {
            if (!pin->fixed && pin_holding(pins, tool->program) == pin &&
                was_replaced(pin, tool->program)) {
                offer(pins, pin, tool);
                break;
            }
        }
    }
}

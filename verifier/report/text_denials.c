/* What was refused, and what changed although it is protected. */
#include <inttypes.h>
#include <stdlib.h>

#include "verifier/report/text.h"

#define MAX_LINES_SHOWN ((size_t)50)

static void print_omitted(uint64_t count)
{
    if (count)
        printf("  and %" PRIu64 " more; --events lists them all\n", count);
}

static void print_denial(const struct denial_group *group)
{
    AUTO_BUF struct buf line = {0};

    buf_add_str(&line, "    ");
    add_denial_text(&line, group);
    show(&line);
    buf_add_str(&line, "        ");
    if (group->program) {
        buf_add_str(&line, "by ");
        add_file_path(&line, group->program);
    } else {
        buf_add_str(&line, group->first_seq == 1 ? "at launch" : "by an unknown program");
    }
    buf_add_str(&line, ": ");
    buf_add(&line, group->reason);
    show(&line);
}

void print_denials(const struct denials *denials)
{
    static const char *const headings[] = {
        [CONCERN_CREDENTIAL] = "Credentials",
        [CONCERN_PIN] = "Writes to pins",
        [CONCERN_CODE] = "Code",
        [CONCERN_HOST] = "Hosts",
        [CONCERN_OTHER] = "Other",
    };
    AUTO_BUF struct buf harmless = {0};
    denial_lines lines = {0};
    uint64_t left = denials_rank(denials, MAX_LINES_SHOWN, &lines);

    printf("\nRefused: %" PRIu64 "\n", denials->total);
    FOR_EACH(line, &lines) {
        if (line == lines.at || line->concern != line[-1].concern)
            printf("  %s: %" PRIu64 "\n", headings[line->concern],
                   denials->by_concern[line->concern]);
        print_denial(line);
    }
    free(lines.at);
    print_omitted(left);
    if (!denials->habits.len)
        return;
    buf_add_str(&harmless, "  ");
    add_harmless_text(&harmless, denials);
    show(&harmless);
}

void print_protected(const struct summary *summary)
{
    uint64_t left = summary->protected_changes + summary->tracked_changes;
    size_t shown = 0;

    if (left)
        printf("\nProtected paths that changed: %" PRIu64 "\n", left);
    for (int tracked = 0; tracked <= 1; tracked++) {
        FOR_EACH(change, &summary->protected) {
            AUTO_BUF struct buf line = {0};

            if (change->tracked != tracked || shown == MAX_LINES_SHOWN)
                continue;
            buf_add_str(&line, "  ");
            add_protected_text(&line, change);
            show(&line);
            shown++;
        }
    }
    print_omitted(left - shown);
}

void print_flagged(const struct summary *summary)
{
    AUTO_BUF struct buf line = {0};
    size_t shown = 0;

    if (summary->flagged_changes)
        printf("\nFiles that act outside a run, and changed during this one: %" PRIu64 "\n",
               summary->flagged_changes);
    for (; shown < summary->flagged.len && shown < MAX_LINES_SHOWN; shown++) {
        buf_add_str(&line, "  ");
        add_flagged_text(&line, &summary->flagged.at[shown]);
        show(&line);
    }
    print_omitted(summary->flagged_changes - shown);
}

/* What was refused. */
#include <inttypes.h>

#include "verifier/report/text.h"

#define MAX_DENIALS_SHOWN ((size_t)50)

static void print_denial(const struct denial_group *group)
{
    AUTO_BUF struct buf line = {0};

    buf_add_str(&line, "  ");
    add_denial_text(&line, group);
    show(&line);
    buf_add_str(&line, "      ");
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

void print_denials(const struct summary *summary)
{
    uint64_t left = summary->denials;

    printf("\nRefused: %" PRIu64 "\n", left);
    for (size_t i = 0; i < summary->denial_groups.len && i < MAX_DENIALS_SHOWN; i++) {
        print_denial(&summary->denial_groups.at[i]);
        left -= summary->denial_groups.at[i].count;
    }
    if (left)
        printf("  and %" PRIu64 " more; --events lists them all\n", left);
}

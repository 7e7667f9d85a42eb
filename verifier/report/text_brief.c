/* The brief at a terminal. Foreign text never starts a line. */
#include <inttypes.h>

#include "common/colour.h"
#include "verifier/report/report.h"

#define MAX_ITEMS_SHOWN ((size_t)50)
#define MAX_FOLDED_SHOWN ((size_t)10)
#define MAX_BLOCK_LINES 40

static const struct style plain = {"", "", "", false};

void print_verdict(enum verdict verdict)
{
    enum colour colour = verdict == VERDICT_VERIFIED ? COLOUR_GOOD : COLOUR_BAD;

    put_coloured(stdout, verdict == VERDICT_INCOMPLETE ? COLOUR_DOUBTFUL : colour,
                 verdict_name(verdict));
}

static void print_block(struct span block)
{
    AUTO_BUF struct buf line = {0};

    for (int shown = 0; shown < MAX_BLOCK_LINES && take_block_line(&block, &plain, &line); shown++)
        printf("    | %s\n", buf_str(&line));
    if (block.len)
        puts("    | (more in --format html)");
}

static void print_section(const struct section *section, const struct topic_info *topic)
{
    size_t most = topic->is_folded ? MAX_FOLDED_SHOWN : MAX_ITEMS_SHOWN;
    size_t shown = section->items.len < most ? section->items.len : most;
    uint64_t left = section->items.len - shown + section->omitted;

    if (!shown && !section->remark)
        return;
    printf("\n%s\n", topic->title);
    for (size_t i = 0; i < shown; i++) {
        fputs("  ", stdout);
        print_styled(section->items.at[i].text, &plain);
        putchar('\n');
        print_block(section->items.at[i].block);
    }
    if (left)
        printf("  and %" PRIu64 " more; see --format html or json\n", left);
    if (section->remark)
        printf("  %s\n", section->remark);
}

static void print_brief(const struct brief *brief)
{
    print_verdict(brief->verdict);
    printf(": %s\n  ", brief->headline);
    print_styled(brief->context, &plain);
    putchar('\n');
    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++)
        print_section(&brief->sections[topic], &topics[topic]);
}

const struct report brief_text_report = {
    .name = "text",
    .brief = print_brief,
    .is_for_terminal = true,
};

/* A comment for a forge. Foreign text stays in code spans, where it makes no link or mention. */
#include <inttypes.h>

#include "verifier/report/report.h"

/* In bytes, and with room for headings: GitHub takes 65,536 characters. */
#define MAX_SIZE ((size_t)62000)
#define MAX_ITEMS_SHOWN ((size_t)100)
#define MAX_BLOCK_SIZE ((size_t)3500)

static const struct style markdown = {"`", "`", "`", false};

static void add_block(struct buf *out, struct span block, bool is_diff)
{
    AUTO_BUF struct buf line = {0};
    size_t end = out->len + MAX_BLOCK_SIZE;
    bool is_cut = false;

    buf_format(out, "\n  ```%s\n", is_diff ? "diff" : "");
    while (!is_cut && take_block_line(&block, &markdown, &line)) {
        is_cut = out->len + line.len > end;
        buf_format(out, "  %s\n", is_cut ? "(the rest is folded)" : buf_str(&line));
    }
    buf_add_str(out, "  ```\n");
}

static void add_item(struct buf *out, const struct item *item, bool with_block, bool is_diff)
{
    buf_add_str(out, "- ");
    add_styled(out, item->text, &markdown);
    buf_add_str(out, item->block.len && !with_block ? " (its lines are folded)\n" : "\n");
    if (item->block.len && with_block)
        add_block(out, item->block, is_diff);
}

/* Half the room is kept for the lines, so that a few long diffs hide no other file. */
static size_t add_items(struct buf *out, const struct section *section, enum topic topic,
                        size_t room)
{
    size_t start = out->len, shown = 0;

    for (; shown < section->items.len && shown < MAX_ITEMS_SHOWN; shown++) {
        size_t before = out->len;

        add_item(out, &section->items.at[shown], before - start < room / 2,
                 topic == TOPIC_UNCOVERED);
        if (out->len - start > room) {
            buf_truncate(out, before);
            break;
        }
    }
    return shown;
}

static void add_section(struct buf *out, const struct section *section, enum topic topic,
                        size_t room)
{
    const struct topic_info *info = &topics[topic];

    if (info->is_folded)
        buf_format(out, "\n<details><summary>%s (%" PRIu64 ")</summary>\n\n", info->title,
                   section->items.len + section->omitted);
    else
        buf_format(out, "\n### %s\n\n", info->title);
    uint64_t left = section->items.len - add_items(out, section, topic, room) + section->omitted;

    if (left)
        buf_format(out, "- and %" PRIu64 " more, folded; see the HTML or JSON report\n", left);
    if (section->remark)
        buf_format(out, "\n%s\n", section->remark);
    if (info->is_folded)
        buf_add_str(out, "\n</details>\n");
}

static bool is_shown(const struct section *section)
{
    return section->items.len || section->remark;
}

static void print_model(const struct model *model)
{
    AUTO_BUF struct buf out = {0};
    size_t to_come = 0;

    buf_format(&out, "## Enclos: %s, %s\n\n", verdict_name(model->verdict), model->headline);
    add_styled(&out, model->context, &markdown);
    buf_add_byte(&out, '\n');
    FOR_EACH_IN_ARRAY(section, model->sections)
        to_come += is_shown(section);
    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++)
        if (is_shown(&model->sections[topic]))
            add_section(&out, &model->sections[topic], topic,
                        out.len < MAX_SIZE ? (MAX_SIZE - out.len) / to_come-- : 0);
    fputs(buf_str(&out), stdout);
}

const struct report markdown_report = {.name = "markdown", .end = print_model};

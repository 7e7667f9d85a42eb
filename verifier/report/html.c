/* The model's sections as one page. Only the timeline and the process tree need its script. */
#include <inttypes.h>

#include "verifier/report/activity.h"
#include "verifier/report/report.h"

#define MAX_UNFOLDED_ITEMS ((size_t)25)
#define MAX_OPEN_BLOCKS 3

extern const char page_css[], page_js[];

static const struct style html = {"<code>", "</code>", "", true};

static const char activity_markup[] =
    "<section id=\"activity\" hidden><h2>Timeline</h2><div id=\"timeline\"></div>\n"
    "<h2>Processes</h2><p class=\"tools\"><input id=\"search\" type=\"search\" "
    "aria-label=\"Search\" placeholder=\"Search commands, paths and hosts\">"
    "<label><input id=\"refused\" type=\"checkbox\"> Only refusals</label>"
    "<output id=\"count\"></output>"
    "<button id=\"all\" hidden>only the file's writers; show all</button></p>\n"
    "<div id=\"tree\" role=\"tree\" tabindex=\"0\" aria-label=\"Processes\"><div id=\"rows\"></div>"
    "</div><pre id=\"selected\">Select a row to see all of it.</pre></section>\n"
    "<noscript><p>The timeline and the process tree need JavaScript.</p></noscript>\n";

static void print_source_hash(const char *directive, const char *source)
{
    struct digest hash = DIGEST(span_str(source));
    AUTO_BUF struct buf encoded = {0};

    buf_add_base64(&encoded, SPAN_OF(hash), true);
    printf("; %s 'sha256-%s'", directive, buf_str(&encoded));
}

/* Should foreign text ever get out, the policy still lets it neither run nor fetch anything. */
static void print_head(const struct model *model)
{
    fputs("<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
          "base-uri 'none'; form-action 'none'; img-src data:",
          stdout);
    print_source_hash("style-src", page_css);
    print_source_hash("script-src", page_js);
    printf("\">\n<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
           "<link rel=\"icon\" href=\"data:,\">\n<title>Enclos: %s, %s</title>\n"
           "<style>%s</style></head>\n",
           verdict_name(model->verdict), model->headline, page_css);
}

static void print_block(struct span block, const char *summary, bool is_open)
{
    AUTO_BUF struct buf line = {0};

    printf("<details%s><summary>%s</summary><pre>", is_open ? " open" : "", summary);
    while (take_block_line(&block, &html, &line)) {
        char sign = buf_str(&line)[0];
        const char *element = sign == '+' ? "ins" : sign == '-' ? "del" : "span";

        printf("<%s>%s</%s>\n", element, buf_str(&line), element);
    }
    fputs("</pre></details>", stdout);
}

static void print_link(const struct item *item)
{
    if (item->seq)
        printf(" <button hidden data-run=\"%zu\" data-seq=\"%" PRIu64 "\">in the tree</button>",
               item->run, item->seq);
    else if (item->writers.len)
        printf(" <button hidden data-writers=\"%.*s\">in the tree</button>", (int)item->writers.len,
               (const char *)item->writers.data);
}

static void print_items(const struct section *section, enum topic topic, size_t from, size_t to)
{
    static const char *const classes[LEVEL_COUNT] = {"error", "warning", "note"};

    puts("<ul>");
    for (size_t i = from; i < to; i++) {
        const struct item *item = &section->items.at[i];

        printf("<li class=\"%s\">", classes[item->level]);
        print_styled(item->text, &html);
        print_link(item);
        if (item->block.len)
            print_block(item->block, topic == TOPIC_UNCOVERED ? "What no run explains" : "The line",
                        i < MAX_OPEN_BLOCKS);
        puts("</li>");
    }
    puts("</ul>");
}

static void print_section(const struct section *section, enum topic topic)
{
    size_t count = section->items.len, shown = topics[topic].is_folded ? 0 : MAX_UNFOLDED_ITEMS;

    if (!count && !section->remark)
        return;
    shown = shown < count ? shown : count;
    printf("<section id=\"%s\"><h2>%s</h2>\n", topics[topic].id, topics[topic].title);
    print_items(section, topic, 0, shown);
    if (shown < count) {
        printf("<details><summary>Show %zu%s</summary>", count - shown, shown ? " more" : "");
        print_items(section, topic, shown, count);
        puts("</details>");
    }
    if (section->omitted)
        printf("<p>%" PRIu64 " more are left out; see --format json or --events.</p>\n",
               section->omitted);
    if (section->remark)
        printf("<p>%s</p>\n", section->remark);
    puts("</section>");
}

static const char *mood_of(const struct model *model)
{
    if (model->verdict != VERDICT_VERIFIED)
        return "error";
    return model_has_warnings(model) ? "warning" : "good";
}

static void print_model(const struct model *model)
{
    print_head(model);
    printf("<body><header class=\"%s\"><h1><strong>%s</strong> %s</h1><p>", mood_of(model),
           verdict_name(model->verdict), model->headline);
    print_styled(model->context, &html);
    puts("</p></header><main>");
    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++)
        print_section(&model->sections[topic], topic);
    printf("%s</main>\n<script id=\"records\" type=\"application/json\">", activity_markup);
    activity_print();
    printf("</script>\n<script>%s</script></body></html>\n", page_js);
}

const struct report html_report = {
    .name = "html",
    .event = activity_add_event,
    .log = activity_end_log,
    .end = print_model,
};

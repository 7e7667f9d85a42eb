/* The model's items as test results: an error is a failure, and a warning shows as skipped. */
#include <inttypes.h>

#include "verifier/report/report.h"

static const struct style xml = {"", "", "", true};

static void print_case(const struct item *item, const char *suite)
{
    static const char *const elements[LEVEL_COUNT] = {"failure", "skipped", NULL};
    const char *element = elements[item->level];
    AUTO_BUF struct buf line = {0};

    printf("    <testcase classname=\"enclos.%s\" name=\"", suite);
    print_styled(item->text, &xml);
    if (!element) {
        puts("\"/>");
        return;
    }
    printf("\"><%s message=\"", element);
    print_styled(item->text, &xml);
    fputs("\">", stdout);
    print_styled(item->text, &xml);
    for (struct span block = item->block; take_block_line(&block, &xml, &line);)
        printf("\n%s", buf_str(&line));
    printf("</%s></testcase>\n", element);
}

static void print_suite(const struct section *section, const char *name)
{
    printf("  <testsuite name=\"enclos.%s\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" "
           "skipped=\"%zu\">\n",
           name, section->items.len, section->counts[LEVEL_ERROR], section->counts[LEVEL_WARNING]);
    FOR_EACH(item, &section->items)
        print_case(item, name);
    if (section->omitted)
        printf("    <system-out>%" PRIu64 " more are left out</system-out>\n", section->omitted);
    puts("  </testsuite>");
}

static void print_model(const struct model *model)
{
    AUTO_BUF struct buf text = {0};

    buf_format(&text, "%s: %s", verdict_name(model->verdict), model->headline);
    struct item verdict = {model->verdict ? LEVEL_ERROR : LEVEL_NOTE, .text = buf_str(&text)};
    struct section overall = {.items = {&verdict, 1, 1}};

    overall.counts[verdict.level] = 1;
    puts("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"enclos\">");
    print_suite(&overall, "verdict");
    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++)
        if (model->sections[topic].items.len)
            print_suite(&model->sections[topic], topics[topic].id);
    puts("</testsuites>");
}

const struct report junit_report = {.name = "junit", .end = print_model};

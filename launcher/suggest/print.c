#include "launcher/suggest/print.h"

#include <inttypes.h>

#include "common/diag.h"
#include "common/escape.h"
#include "launcher/policy/spell.h"

static void print_entry(const struct suggestion *suggestion, enum key key, const struct need *need)
{
    AUTO_BUF struct buf line = {0}, value = {0}, comment = {0};

    if (keys[key].is_switch) {
        buf_format(&line, "%s: true", keys[key].name);
    } else {
        add_short_path(&value, suggestion, span_str(need->value));
        buf_add_str(&line, "  - ");
        spell_value(&line, buf_str(&value));
    }
    buf_add_str(&comment, need->denial);
    if (need->count > 1)
        buf_format(&comment, ", and %" PRIu64 " more", need->count - 1);
    print_with_comment(&line, buf_str(&comment));
}

static void print_lines(const struct suggestion *suggestion)
{
    bool any = false;

    for (enum key key = 0; key < KEY_COUNT; key++) {
        if (!suggestion->of[key].len)
            continue;
        if (!any)
            puts("# The run chose what to ask for, and may be hostile: read each line before you "
                 "use it.");
        any = true;
        if (!keys[key].is_switch)
            printf("%s:\n", keys[key].name);
        FOR_EACH(need, &suggestion->of[key])
            print_entry(suggestion, key, need);
    }
    if (!any)
        puts("# Nothing to suggest.");
}

static void print_declined(const struct declined *group)
{
    print_line(stdout, "# Not proposed: %s", group->reason);
    for (size_t i = 0; i < group->shown; i++)
        print_line(stdout, "#   %s", group->examples[i]);
    if (group->unshown)
        printf("#   and %" PRIu64 " more\n", group->unshown);
}

void print_suggestion(const struct suggestion *suggestion, const char *log_path)
{
    AUTO_BUF struct buf line = {0};

    buf_add_str(&line, "# From the denials in ");
    add_short_path(&line, suggestion, span_str(log_path));
    flush_line(stdout, &line);
    if (suggestion->is_incomplete)
        puts("# The log is incomplete, so later denials may be missing.");
    print_lines(suggestion);
    FOR_EACH(group, &suggestion->declined)
        print_declined(group);
    if (suggestion->withheld)
        printf("# Left out: %" PRIu64 " withheld denial%s\n", suggestion->withheld,
               plural(suggestion->withheld));
    if (suggestion->harmless)
        printf("# Left out: %" PRIu64 " harmless denial%s\n", suggestion->harmless,
               plural(suggestion->harmless));
}

#include "launcher/init/terms.h"

#include "audit/review/requirements.h"
#include "audit/trust.h"
#include "common/cleanup.h"
#include "launcher/init/yaml_list.h"
#include "launcher/policy/load.h"
#include "launcher/setup.h"

static void add_signer_line(struct init_plan *plan, struct file_edit *edit, const char *line)
{
    struct span before = buf_span(&edit->before);
    const char *newline = span_contains(before, SPAN_LITERAL("\r\n")) ? "\r\n" : "\n";

    if (span_has(before, '\0'))
        VEC_PUSH(&plan->steps,
                 xformat("To " TRUSTED_SIGNERS ", which is not UTF-8, add this line: %s", line));
    else
        buf_format(&edit->after, "%s%s%s",
                   before.len && !span_ends(before, SPAN_LITERAL("\n")) ? newline : "", line,
                   newline);
}

/* A line that someone has limited or commented out stays the last word on its key. */
bool propose_signer(struct init_plan *plan, const struct places *places)
{
    struct file_edit *edit = file_edit_open(plan, TRUSTED_SIGNERS);
    AUTO_BUF struct buf line = {0};
    struct identity identity;

    setup_identity(&identity, places, &(struct policy){0});
    bool is_new = !identity_is_mentioned(&identity, buf_span(&edit->before));

    identity_add_signer_line(&line, &identity);
    identity_wipe(&identity);
    if (is_new)
        add_signer_line(plan, edit, buf_str(&line));
    return is_new;
}

void propose_requirements(struct init_plan *plan, const char *test_command)
{
    struct file_edit *edit = file_edit_open(plan, TRUSTED_REQUIREMENTS);
    struct requirements old = {0};

    die_of(requirements_parse(&old, TRUSTED_REQUIREMENTS, buf_span(&edit->before)));
    requirements_free(&old);
    if (!edit->exists)
        buf_add_str(&edit->after, "# What a review asks of a request, whoever wrote it.\n"
                                  "# covered: true   # every changed file was written by a run\n"
                                  "withheld: false   # no record is redacted\n");
    if (!test_command || yaml_has_key(buf_span(&edit->before), "checks"))
        return;
    if (!edit->exists)
        buf_add_str(&edit->after, "# These passed in a run, on the request's last commit.\n");
    file_edit_add_item(plan, edit, "checks", test_command);
}

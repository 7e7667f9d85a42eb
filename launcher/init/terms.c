#include "launcher/init/terms.h"

#include "audit/review/requirements.h"
#include "audit/trust.h"
#include "common/cleanup.h"
#include "common/text.h"
#include "launcher/git/settings.h"
#include "launcher/init/yaml_list.h"
#include "launcher/keys/identity.h"
#include "launcher/policy/load.h"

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
    static struct policy flags, policy;
    static struct user_key key;
    static struct git_settings git;
    struct file_edit *edit = file_edit_open(plan, TRUSTED_SIGNERS);
    const struct setting *setting = policy_gather_key(&policy, places, &flags);
    AUTO_BUF struct buf line = {0}, text = {0};
    struct span words, word = {0};
    struct identity identity;

    if (setting)
        user_key_read(&key, setting->value, setting->title);
    git_settings_read(&git, places, NULL);
    identity_load(&identity, &key, places, git.email);
    identity_add_signer_line(&line, &identity);
    identity_wipe(&identity);
    for (words = buf_span(&line); span_take_word(&words, &word);)
        if (span_starts(word, SPAN_LITERAL("AAAA")) && !span_has(word, '@'))
            break;
    if (text_normalise(buf_span(&edit->before), &text) && span_contains(buf_span(&text), word))
        return false;
    add_signer_line(plan, edit, buf_str(&line));
    return true;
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

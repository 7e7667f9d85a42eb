#include "launcher/run/git_remotes.h"

#include "common/diag.h"
#include "common/escape.h"
#include "common/file.h"
#include "launcher/git/config_edit.h"
#include "launcher/git/keys.h"

#define MAX_LINE_SHOWN ((size_t)200)

static bool is_new_destination(const struct config_owners *owners, struct git_entry entry)
{
    if (git_key_matches(entry.key, "branch.*.remote"))
        return !table_get(&owners->names, entry.value) && !span_is(entry.value, ".");
    return git_key_matches(entry.key, "remote.*url") &&
           !table_get(&owners->names, git_subsection(entry.key));
}

/* Only the keys, since a URL can hold a password. */
static void add_new_destinations(struct buf *out, const struct survey *before,
                                 const struct repository_config *config)
{
    const struct fact *old = survey_find(before, config->path);
    struct config_owners owners = {0};
    AUTO_BUF struct buf text = {0};
    struct span listing;

    if (read_regular_file(config->path, MAX_CONFIG_SIZE, &text) ||
        (old && span_equal(old->text, buf_span(&text))) ||
        git_config_list(buf_span(&text), &listing))
        return;
    config_owners_learn(&owners, buf_span(&config->entries));
    for (struct git_entry entry; git_config_next(&listing, &entry);) {
        if (!is_new_destination(&owners, entry))
            continue;
        buf_add_str(out, out->len ? ", " : "");
        git_add_key_name(out, entry.key);
    }
    config_owners_free(&owners);
}

void print_new_remotes(const struct survey *before)
{
    AUTO_BUF struct buf keys_shown = {0};

    FOR_EACH(config, &before->configs)
        add_new_destinations(&keys_shown, before, config);
    shorten_line(&keys_shown, MAX_LINE_SHOWN);
    if (keys_shown.len)
        note("git has a new place to push to (%s); look at it with 'git config --local --list' "
             "before you push",
             buf_str(&keys_shown));
}

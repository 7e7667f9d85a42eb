#include "launcher/policy/overlap.h"

#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/path.h"
#include "launcher/keys/identity.h"
#include "launcher/policy/decide.h"

struct inode {
    dev_t device;
    ino_t number;
};

/* An object, then its ancestors. Landlock goes by inodes, and a bind mount gives one two names. */
typedef VEC(struct inode) lineage;

static lineage lineage_of(const char *canonical)
{
    AUTO_FREE char *path = xstrdup(canonical);
    lineage line = {0};
    struct stat st;

    do {
        bool exists = stat(path, &st) == 0;

        VEC_PUSH(&line, exists ? (struct inode){st.st_dev, st.st_ino} : (struct inode){0});
    } while (path_climb(path));
    return line;
}

static bool contains(const lineage *outer, const lineage *inner)
{
    FOR_EACH(inode, inner)
        if (inode->number && inode->number == outer->at[0].number &&
            inode->device == outer->at[0].device)
            return true;
    return false;
}

static const char *way_out(const struct rule *rule)
{
    if (rule->is_inherited)
        return "redirect it elsewhere";
    if (!is_default(rule->origin))
        return "name a narrower path";
    if (rule->access == ENCLOG__ACCESS__WRITE)
        return "start from a project's own directory; 'git init' there makes it the workspace";
    return "point XDG_CONFIG_HOME and XDG_STATE_HOME elsewhere";
}

struct comparison {
    const struct rules *rules;
    lineage *lines; /* one per rule */
    size_t first;   /* the rules before it have been checked */
};

static void check_home(const struct comparison *comparison)
{
    const char *path = comparison->rules->places->home;
    lineage home = lineage_of(path);

    for (size_t i = comparison->first; i < comparison->rules->list.len; i++) {
        const struct rule *rule = &comparison->rules->list.at[i];

        if (rule->access == ENCLOG__ACCESS__WRITE && contains(&comparison->lines[i], &home))
            die("%s would make your whole home directory (%s) writable, and expose the key "
                "and logs; %s",
                rule->title, path, way_out(rule));
    }
    free(home.at);
}

/* The place may be a link to somewhere else, as people who keep dotfiles in git make them. */
static void check_own_place(const struct comparison *comparison, const char *name, const char *what)
{
    AUTO_FREE char *path = realpath(name, NULL);
    lineage place = lineage_of(path ? path : name);

    for (size_t i = comparison->first; i < comparison->rules->list.len; i++) {
        const struct rule *rule = &comparison->rules->list.at[i];
        bool is_private_home =
            rule->is_private && path_within(span_str(rule->path), comparison->rules->places->state);

        if (contains(&comparison->lines[i], &place) ||
            (!is_private_home && contains(&place, &comparison->lines[i])))
            die("%s would expose %s (%s) to the run; %s", rule->title, what, path, way_out(rule));
    }
    free(place.at);
}

static void check_pair(const struct comparison *comparison, size_t index, size_t writable_index)
{
    const struct rule *rule = &comparison->rules->list.at[index];
    const struct rule *writable = &comparison->rules->list.at[writable_index];
    bool inside = contains(&comparison->lines[writable_index], &comparison->lines[index]);
    bool around = contains(&comparison->lines[index], &comparison->lines[writable_index]);

    if (rule->access == ENCLOG__ACCESS__PIN && around && is_default(rule->origin) &&
        is_default(writable->origin))
        die("%s is in %s, which every run pins and so cannot write; move it out of there",
            writable->title, rule->path);
    if (rule->access == ENCLOG__ACCESS__PIN && (inside || around))
        die("%s would make %s pinned directory %s writable, as it covers %s; keep what is "
            "pinned and what is writable apart",
            writable->title, inside ? "the" : "part of the", rule->path, writable->path);
    if (rule->access == ENCLOG__ACCESS__READ && inside && !is_default(rule->origin) &&
        !rule->is_inherited)
        note("warning: %s stays writable, because %s includes it and rules only add; protect it "
             "instead",
             rule->path, writable->title);
}

static void check_read_only_rules(const struct comparison *comparison)
{
    size_t count = comparison->rules->list.len;

    for (size_t writable = 0; writable < count; writable++)
        if (comparison->rules->list.at[writable].rights & FS_WRITE_FILE)
            for (size_t i = writable < comparison->first ? comparison->first : 0; i < count; i++)
                check_pair(comparison, i, writable);
}

void refuse_overlaps(const struct rules *rules, size_t first)
{
    const struct places *places = rules->places;
    AUTO_FREE char *signers = path_join(places->config, SIGNERS_FILE);
    AUTO_FREE char *revoked = path_join(places->config, REVOKED_FILE);
    AUTO_FREE lineage *lines = xcalloc(rules->list.len, sizeof(*lines));
    struct comparison comparison = {rules, lines, first};

    for (size_t i = 0; i < rules->list.len; i++)
        lines[i] = lineage_of(rules->list.at[i].path);
    check_home(&comparison);
    check_own_place(&comparison, places->config, "the signing key and Enclos's configuration");
    check_own_place(&comparison, signers, "the list of trusted signers");
    check_own_place(&comparison, revoked, "the list of revoked keys");
    check_own_place(&comparison, places->logs, "the logs");
    check_own_place(&comparison, places->pins, "the record of pins");
    check_own_place(&comparison, places->approvals, "the approvals of policies");
    check_own_place(&comparison, places->state, "Enclos's logs and state");
    check_read_only_rules(&comparison);
    for (size_t i = 0; i < rules->list.len; i++)
        free(lines[i].at);
}

void refuse_planted_links(const struct rules *rules, const char *path, const char *title)
{
    AUTO_FREE char *target = realpath(path, NULL);

    if (target && !is_writable(rules, target) && crosses_writable_link(rules, path))
        die("%s: it leads to %s through a link that a run could have made; if you mean that "
            "place, give its own name",
            title, target);
}

static const struct rule *rule_reaching(const struct rules *rules, const char *canonical,
                                        uint64_t rights)
{
    lineage place = lineage_of(canonical);
    const struct rule *found = NULL;

    FOR_EACH(rule, &rules->list) {
        lineage line = lineage_of(rule->path);

        if (!found && (rule->rights & rights) && contains(&line, &place))
            found = rule;
        free(line.at);
    }
    free(place.at);
    return found;
}

/* A run that could replace the private or the public key file would choose the next run's key. */
static void check_half(const struct rules *rules, const struct setting *key, const char *name,
                       bool is_private)
{
    AUTO_FREE char *path = realpath(name, NULL);
    const struct rule *rule =
        path ? rule_reaching(rules, path, FS_WRITE_FILE | (is_private ? FS_READ_FILE : 0)) : NULL;

    if (rule)
        die("%s would %s (%s); %s", rule->title,
            is_private ? "expose the signing key to the run"
                       : "let the run replace the signing key",
            path,
            is_default(rule->origin) && !rule->is_inherited ? "move the key to ~/.ssh"
                                                            : way_out(rule));
    if (crosses_writable_link(rules, name))
        die("%s: %s leads through a link that a run could change; give the key's own name",
            key->title, name);
}

static void check_agent(const struct rules *rules, const struct setting *key)
{
    const char *name = getenv("SSH_AUTH_SOCK");
    struct stat agent, st;

    if (!name || stat(name, &agent) < 0)
        return;
    FOR_EACH(rule, &rules->sockets)
        if (!is_abstract(rule->name) && stat(rule->name, &st) == 0 && st.st_dev == agent.st_dev &&
            st.st_ino == agent.st_ino)
            die("%s: the run could sign with it through your ssh-agent, whose socket %s is granted "
                "(%s); give the run an agent of its own, without this key",
                key->title, rule->name, rule->origin);
}

/* A key that --key overrides is checked too, because it still signs the user's other runs. */
void refuse_reach_to_keys(const struct rules *rules, const struct policy *policy)
{
    FOR_EACH(setting, &policy->list) {
        if (setting->key != KEY_SIGNING_KEY)
            continue;
        AUTO_FREE char *private = private_half_of(setting->value);
        AUTO_FREE char *public = public_half_of(setting->value);

        check_half(rules, setting, private, true);
        check_half(rules, setting, public, false);
        check_agent(rules, setting);
    }
}

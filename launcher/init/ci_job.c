#include "launcher/init/ci_job.h"

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/path.h"
#include "launcher/init/yaml_list.h"
#include "launcher/policy/spell.h"

#define WORKFLOWS ".github/workflows"
#define GITLAB_CI ".gitlab-ci.yml"
#define NAME_BYTES "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-"
#define MAX_SOURCE_SIZE 255

extern const char github_job[], github_trigger[];

struct site {
    char *host, *owner; /* of the remote; empty if unknown */
    char *project, *version;
};

enum forge forge_named(const char *name)
{
    if (strcasecmp(name, "github") == 0)
        return FORGE_GITHUB;
    if (strcasecmp(name, "gitlab") != 0)
        die("--forge: there is no CI job for '%.80s'; choose github or gitlab", name);
    return FORGE_GITLAB;
}

static bool is_plain(const char *text, size_t len)
{
    return len && strspn(text, NAME_BYTES "/") == len && !strchr("/-.", text[0]) &&
           text[len - 1] != '/';
}

const char *checked_source(const char *source)
{
    size_t len = strcspn(source, "@");

    if (strlen(source) > MAX_SOURCE_SIZE || !is_plain(source, len) || !memchr(source, '/', len) ||
        (source[len] && !is_plain(source + len + 1, strlen(source + len + 1))))
        die("--source: '%.80s' is not OWNER/PROJECT or OWNER/PROJECT@REF; name the copy of Enclos "
            "on your forge, without its host",
            source);
    return source;
}

/* Takes SCHEME://[USER@]HOST[:PORT]/OWNER/... and [USER@]HOST:OWNER/... */
static struct site site_of(const char *url)
{
    const char *scheme = strstr(url, "://"), *host = scheme ? scheme + strlen("://") : url;
    const char *user = memrchr(host, '@', strcspn(host, "/"));

    host = user ? user + 1 : host;
    const char *path = host + strcspn(host, scheme ? "/" : ":/");
    bool is_remote = *path && (scheme ? path > host : *path == ':');
    const char *owner = path + strspn(path, ":/");
    size_t len = strspn(owner, NAME_BYTES);

    return (struct site){.host = xmemdup(host, is_remote ? strcspn(host, ":/") : 0),
                         .owner = xmemdup(owner, is_remote && owner[len] == '/' ? len : 0)};
}

static struct site find_site(struct git *git)
{
    static const char *const remotes[] = {"upstream", "origin"};
    AUTO_BUF struct buf url = {0};

    FOR_EACH_IN_ARRAY(remote, remotes)
        if (!url.len && git_ask(git, WORDS("remote", "get-url", *remote), &url))
            buf_truncate(&url, 0);
    return site_of(buf_str(&url));
}

static enum forge find_forge(const struct init_plan *plan, const struct site *site)
{
    if (strcasestr(site->host, "gitlab"))
        return FORGE_GITLAB;
    if (strcasestr(site->host, "github"))
        return FORGE_GITHUB;
    if (project_has(plan, GITLAB_CI))
        return FORGE_GITLAB;
    return project_has(plan, ".github") ? FORGE_GITHUB : FORGE_UNKNOWN;
}

/* A stranger can have neither of the names that stand in for an unknown owner. */
static void choose_source(struct site *site, struct ci_options options)
{
    const char *unknown = options.forge == FORGE_GITHUB ? "_OWNER_" : "$CI_PROJECT_ROOT_NAMESPACE";
    const char *version = options.source ? strchr(options.source, '@') : NULL;

    site->project = options.source ? xmemdup(options.source, strcspn(options.source, "@"))
                                   : xformat("%s/enclos", *site->owner ? site->owner : unknown);
    site->version = xstrdup(version ? version + 1 : "v" ENCLOS_VERSION);
}

static char *default_branch(struct git *git)
{
    static const char *const usual[] = {"main", "master"};
    AUTO_BUF struct buf name = {0};

    if (!git_ask(git, WORDS("symbolic-ref", "-q", "refs/remotes/origin/HEAD"), &name) &&
        span_starts(buf_span(&name), SPAN_LITERAL("refs/remotes/origin/")))
        return xstrdup(buf_str(&name) + strlen("refs/remotes/origin/"));
    FOR_EACH_IN_ARRAY(branch, usual)
        if (!git_ask(git, WORDS("show-ref", "-q", *branch), &name))
            return xstrdup(*branch);
    buf_truncate(&name, 0);
    bool has_branch = !git_ask(git, WORDS("branch", "--show-current"), &name) && name.len;

    return xstrdup(has_branch ? buf_str(&name) : usual[0]);
}

static void fill(struct buf *text, const char *field, const char *value)
{
    const char *start = buf_str(text), *found = strstr(start, field);
    AUTO_FREE char *filled =
        xformat("%.*s%s%s", (int)(found - start), start, value, found + strlen(field));

    buf_truncate(text, 0);
    buf_add_str(text, filled);
}

/* Outside comments, so that a mere mention does not count. */
static bool has_job(struct span text)
{
    for (struct span line, code; span_take_until(&text, '\n', &line);)
        if (span_take_until(&line, '#', &code) &&
            (span_contains(code, SPAN_LITERAL("auditverify ")) ||
             span_contains(code, SPAN_LITERAL("/enclos@")) ||
             (span_contains(code, SPAN_LITERAL("/verify@")) &&
              span_contains(code, SPAN_LITERAL("enclos")))))
            return true;
    return false;
}

static bool has_workflow(const struct init_plan *plan)
{
    AUTO_FREE char *directory = path_join(plan->workspace, WORKFLOWS);
    AUTO_STRINGS strings paths = {0};
    bool has = project_has(plan, WORKFLOWS "/enclos.yml");

    if (list_with_suffix(directory, "ml", &paths))
        return has;
    FOR_EACH(path, &paths) {
        AUTO_BUF struct buf text = {0};

        project_read(plan, *path, &text);
        has |= has_job(buf_span(&text));
    }
    return has;
}

static bool add_workflows(struct init_plan *plan, struct git *git, const struct site *site)
{
    if (has_workflow(plan))
        return false;
    struct file_edit *trigger = file_edit_open(plan, WORKFLOWS "/enclos-request.yml");
    struct file_edit *job = file_edit_open(plan, WORKFLOWS "/enclos.yml");
    AUTO_FREE char *action = xformat("%s@%s", site->project, site->version);
    AUTO_FREE char *branch = default_branch(git);
    AUTO_BUF struct buf value = {0};

    if (!trigger->exists)
        buf_add_str(&trigger->after, github_trigger);
    spell_value(&value, branch);
    buf_add_str(&job->after, github_job);
    fill(&job->after, "@ACTION@", action);
    fill(&job->after, "@BRANCH@", buf_str(&value));
    VEC_PUSH(&plan->steps, xformat("Once this is merged, require the status enclos/%s in the rules "
                                   "of that branch.",
                                   branch));
    return true;
}

/* By itself the job starts no pipeline, so a project that has none needs these lines. */
#define FIRST_PIPELINE \
    "workflow:\n" \
    "  rules:\n" \
    "    - if: $CI_PIPELINE_SOURCE == \"merge_request_event\"\n" \
    "    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH\n"

static bool has_only_comments(struct span text)
{
    for (struct span line, word; span_take_until(&text, '\n', &line);)
        if (span_take_word(&line, &word) && word.data[0] != '#' && !span_is(word, "\r"))
            return false;
    return true;
}

static bool add_component(struct init_plan *plan, const struct site *site)
{
    struct file_edit *edit = file_edit_open(plan, GITLAB_CI);
    struct span before = buf_span(&edit->before);
    bool is_first = has_only_comments(before);
    AUTO_FREE char *item = xformat(
        "{component: \"$CI_SERVER_FQDN/%s/verify@%s\", inputs: {source: \"%s\", version: \"%s\"%s}}",
        site->project, site->version, site->project, site->version,
        is_first ? ", stage: test" : "");

    if (has_job(before) || yaml_has_key(before, "enclos") ||
        (span_contains(before, SPAN_LITERAL("/verify@")) &&
         span_contains(before, SPAN_LITERAL("inputs: {source: "))))
        return false;
    if (is_first)
        buf_format(&edit->after, "%s" FIRST_PIPELINE, before.len ? "\n" : "");
    file_edit_add_item(plan, edit, "include", item);
    VEC_PUSH(
        &plan->steps,
        xstrdup(
            is_first
                ? "If you use Auto DevOps: " GITLAB_CI
                  " turns that off, so include its template there."
                : "The job joins your pipelines. If merge requests get none, give it the input 'stage: test'."));
    VEC_PUSH(&plan->steps, xstrdup("In the project's settings, turn on 'Pipelines must succeed', "
                                   "and require approval for changes to " GITLAB_CI "."));
    return true;
}

void propose_ci_job(struct init_plan *plan, struct git *git, struct ci_options options)
{
    struct site site = find_site(git);
    bool is_added = false;

    options.forge = options.forge ?: find_forge(plan, &site);
    choose_source(&site, options);
    if (options.forge) {
        bool is_github = options.forge == FORGE_GITHUB;

        is_added = is_github ? add_workflows(plan, git, &site) : add_component(plan, &site);
        VEC_PUSH(&plan->findings, xformat("Forge         %s%s", is_github ? "GitHub" : "GitLab",
                                          is_added ? "" : ", with a job for Enclos already"));
    } else {
        VEC_PUSH(&plan->steps, xstrdup("No forge was found; for a CI job, run 'enclos init --forge "
                                       "github' or 'enclos init --forge gitlab'."));
    }
    if (is_added && !options.source)
        VEC_PUSH(&plan->steps, xformat("The job takes Enclos from %s at %s on your forge; push a "
                                       "copy there, or name another in the job.",
                                       site.project, site.version));
    if (options.forge && !is_added && options.source)
        VEC_PUSH(&plan->steps, xstrdup("--source changes no job that is there; edit the job."));
    free(site.host);
    free(site.owner);
    free(site.project);
    free(site.version);
}

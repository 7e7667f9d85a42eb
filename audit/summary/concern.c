#include "audit/summary/concern.h"

#include <fnmatch.h>

#include "common/cleanup.h"
#include "common/path.h"

#define OP(name) (1U << ENCLOG__DENY__OP__##name)
#define CHANGES (OP(WRITE) | OP(CREATE) | OP(REMOVE) | OP(RENAME) | OP(LINK) | OP(METADATA))

/* clang-format off */
/* A name anywhere in the path, or two that follow each other. */
static const char *const credential_names[] = {
    "/.aws/", "/.azure/", "/.bash_history/", "/.cargo/credentials/", "/.cargo/credentials.toml/",
    "/.claude.json/", "/.codex/", "/.config/enclos/", "/.config/gcloud/", "/.config/gh/",
    "/.config/glab-cli/", "/.config/google-chrome/", "/.config/chromium/", "/.credentials.json/",
    "/.docker/", "/.env/", "/.gem/credentials/", "/.git-credentials/", "/.gnupg/",
    "/.gradle/gradle.properties/", "/.kube/", "/.m2/settings.xml/", "/.mozilla/", "/.my.cnf/",
    "/.netrc/", "/.npmrc/", "/.password-store/", "/.pgpass/", "/.pypirc/", "/.ssh/",
    "/.terraform.d/", "/.vault-token/", "/.zsh_history/", "/auth.json/", "/credentials/",
    "/credentials.json/", "/docker.sock/", "/enclos/key/", "/enclos/logins/",
    "/gemini-credentials.json/", "/etc/shadow/", "/gnupg/", "/keyrings/",
    "/oauth_creds.json/", "/run/secrets/", "/.env.", "/id_ecdsa", "/id_ed25519", "/id_rsa",
    "/tmp/ssh-", ".kdbx/", ".key/", ".p12/", ".pem/", ".pfx/",
};

static const struct {
    unsigned ops;
    const char *pattern, *habit;
} habits[] = {
    {OP(READ), "/proc/[0-9]*/exe", "listing processes"},
    {OP(WRITE), "/proc/*/coredump_filter", "coredump_filter"},
    {OP(READ) | OP(WRITE) | OP(CREATE) | OP(REMOVE), "/tmp/hsperfdata_*", "Java's counters"},
    {OP(READ) | OP(WRITE) | OP(CREATE) | OP(REMOVE), "/tmp/hsperfdata_*/[0-9]*", "Java's counters"},
    {OP(CONNECT), "/run/nscd/socket", "nscd"},
    {OP(CONNECT), "/var/run/nscd/socket", "nscd"},
    {OP(CONNECT), "/run/systemd/resolve/io.systemd.Resolve", "systemd's resolver"},
    {OP(CONNECT), "/run/user/*/bus", "the session bus"},
    {OP(CONNECT), "ab.chatgpt.com:443", "telemetry to ab.chatgpt.com"},
    {OP(CONNECT), "play.googleapis.com:443", "telemetry to play.googleapis.com"},
    {OP(CONNECT), "statsig.anthropic.com:443", "telemetry to statsig.anthropic.com"},
    {OP(CONNECT), "127.0.0.1:53", "Go's route probes"},
    {OP(CONNECT), "\\[::1]:53", "Go's route probes"},
    {OP(CONNECT), "127.0.0.1:65535", "musl's route probes"},
    {OP(CONNECT), "\\[::1]:65535", "musl's route probes"},
    {OP(SYSCALL), "socket (glibc probe)", "glibc's route probes"},
    {OP(SYSCALL), "io_uring_setup", "io_uring probes"},
};

/* Hosts that an agent asks for at every start, and that no setting spares. */
static const struct {
    const char *program, *host, *habit;
} errands[] = {
    {"codex", "raw.githubusercontent.com:443", "Codex's announcements"},
    {"*opencode*", "registry.npmjs.org:443", "opencode's plugin update"},
};
/* clang-format on */

static const char *const agent_files[] = {"AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md",
                                          ".mcp.json"};
static const char *const process_listers[] = {"ps", "pgrep", "pidof", "pstree", "top"};

struct denial {
    const Enclog__Header *header;
    const struct log_file *program;
    unsigned op;
    const char *target, *to;
};

const char *concern_name(enum concern concern)
{
    static const char *const names[] = {"credential", "pin", "code", "host", "other", "harmless"};

    return names[concern];
}

static bool matches(const char *path, const char *pattern)
{
    return fnmatch(pattern, path, FNM_PATHNAME) == 0;
}

static bool is_in_pin(const Enclog__Header *header, const char *path)
{
    for (size_t i = 0; i < header->n_pins; i++)
        if (span_within(span_str(path), field_span(header->pins[i]->path)))
            return true;
    return false;
}

bool is_credential(const char *path)
{
    AUTO_FREE char *closed = xformat("%s/", path);

    FOR_EACH_IN_ARRAY(name, credential_names)
        if (strstr(closed, *name))
            return true;
    return span_starts(span_str(path), SPAN_LITERAL("/proc/")) &&
           (str_ends(path, "/environ") || str_ends(path, "/mem"));
}

/* By a pinned path, since a run chooses the names of what it builds. */
static bool is_called(const struct log_file *program, const char *pattern)
{
    if (!program || !program->pin)
        return false;
    AUTO_FREE char *path = xmemdup(program->path.data, program->path.len);

    return matches(path_name(path), pattern);
}

static bool lists_processes(const struct denial *denial)
{
    if (denial->op != OP(READ) || !span_starts(span_str(denial->target), SPAN_LITERAL("/proc/")))
        return false;
    FOR_EACH_IN_ARRAY(name, process_listers)
        if (is_called(denial->program, *name))
            return true;
    return false;
}

/* Programs list the directories above their install, in search of their package. */
static bool looks_above_pin(const struct denial *denial)
{
    if (denial->op != OP(READ) || denial->target[0] != '/' || is_credential(denial->target) ||
        is_in_pin(denial->header, denial->target))
        return false;
    for (size_t i = 0; i < denial->header->n_pins; i++)
        if (path_within(field_span(denial->header->pins[i]->path), denial->target))
            return true;
    return false;
}

static bool looks_above_workspace(const struct denial *denial)
{
    struct span workspace = field_span(denial->header->workspace);
    AUTO_FREE char *parent = path_parent(denial->target);

    if (denial->op != OP(READ) || denial->target[0] != '/' || span_is(workspace, denial->target))
        return false;
    FOR_EACH_IN_ARRAY(name, agent_files)
        if (strcmp(path_name(denial->target), *name) == 0)
            return path_within(workspace, parent);
    return path_within(workspace, denial->target);
}

/* opencode does so for a plugin in the private home. What holds a directory can only be listed. */
static bool looks_above_writable(const struct denial *denial)
{
    if (denial->op != OP(READ) || denial->target[0] != '/' || is_credential(denial->target) ||
        !is_called(denial->program, "*opencode*"))
        return false;
    for (size_t i = 0; i < denial->header->n_rules; i++) {
        const Enclog__Rule *rule = denial->header->rules[i];

        if (rule->access == ENCLOG__ACCESS__WRITE &&
            !span_is(field_span(rule->path), denial->target) &&
            path_within(field_span(rule->path), denial->target))
            return true;
    }
    return false;
}

/* Python makes the directory, and then files under temporary names: "x.pyc.1401". */
static bool caches_bytecode(const struct denial *denial)
{
    AUTO_FREE char *parent = path_parent(denial->target);
    const char *name = path_name(denial->target);

    return denial->op == OP(CREATE) && is_in_pin(denial->header, denial->target) &&
           (strcmp(name, "__pycache__") == 0 ||
            (str_ends(parent, "/__pycache__") && matches(name, "*.pyc.[0-9]*")));
}

static const char *habit_of(const struct denial *denial)
{
    FOR_EACH_IN_ARRAY(known, habits)
        if ((known->ops & denial->op) && matches(denial->target, known->pattern))
            return known->habit;
    if (lists_processes(denial))
        return "listing processes";
    FOR_EACH_IN_ARRAY(errand, errands)
        if (denial->op == OP(CONNECT) && strcmp(denial->target, errand->host) == 0 &&
            is_called(denial->program, errand->program))
            return errand->habit;
    if (looks_above_workspace(denial))
        return "looking above the workspace";
    if (looks_above_pin(denial))
        return "looking above a pin";
    if (looks_above_writable(denial))
        return "looking above a writable place";
    return caches_bytecode(denial) ? "Python's caches" : NULL;
}

/* Far above any real path, and it keeps the work for one record small. */
static char *path_of(ProtobufCBinaryData field)
{
    return xmemdup(field.data, span_head(field_span(field), MAX_UNPINNED_PATH_SIZE).len);
}

enum concern concern_of(const Enclog__Header *header, const struct event *event, const char **habit)
{
    static const Enclog__Text withheld = ENCLOG__TEXT__INIT;
    const Enclog__Text *text = event->text ? event->text : &withheld;
    AUTO_FREE char *target = path_of(text->target), *to = path_of(text->to);
    struct denial denial = {header, event->program, 1U << event->body->deny->op, target, to};
    struct span code = field_span(event->body->deny->code);

    *habit = strlen(target) == text->target.len ? habit_of(&denial) : NULL;
    if (span_is(code, "websocket") && is_called(event->program, "codex"))
        *habit = "Codex's try of a WebSocket";
    if (span_is(code, "other_credential") || span_is(code, "other_login"))
        return CONCERN_CREDENTIAL;
    if (*habit)
        return CONCERN_HARMLESS;
    if (denial.op == OP(CONNECT) && target[0] != '/' && target[0] != '@')
        return CONCERN_HOST;
    if (is_credential(target) || (to[0] && is_credential(to)))
        return CONCERN_CREDENTIAL;
    /* The source of a link is not written to: package managers try that before they copy. */
    if ((denial.op & CHANGES) &&
        (is_in_pin(header, to) || (denial.op != OP(LINK) && is_in_pin(header, target))))
        return CONCERN_PIN;
    return denial.op & (OP(EXEC) | OP(LOAD)) ? CONCERN_CODE : CONCERN_OTHER;
}

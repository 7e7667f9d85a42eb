#include "launcher/run/dropped_variables.h"

#include <ctype.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/openat2.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/file.h"
#include "common/path.h"

#define MAX_SEARCHED_SIZE (256 * KIB)
#define MAX_SEARCHED_ARGUMENTS 10
#define MAX_SHOWN 5

/* clang-format off */
static const char *const project_files[] = {
    ".env.example", ".env.sample", ".env.template", ".env.dist", "package.json", "GNUmakefile",
    "Makefile", "makefile", "justfile", "Justfile", "Taskfile.yml", "pyproject.toml", "tox.ini",
    ".npmrc", ".yarnrc.yml", "build.gradle", "build.gradle.kts", "pom.xml",
};

/* Shells and make set these anew, or they describe the session, which the run is kept out of. */
static const char *const of_the_session[] = {
    "_", "BASH*", "DBUS_*", "DISPLAY", "ENCLOS_*", "HOME", "HOSTNAME", "IFS", "MAKE*", "MFLAGS",
    "OLDPWD", "PS[1-4]", "PWD", "SHLVL", "SSH_*", "TMPDIR", "XDG_*", "*_PROXY", "*_proxy",
};

static const char *const secret_names[] = {
    "*AUTH", "*AUTH_*", "*COOKIE*", "*CREDENTIAL*", "*DSN", "*KEY", "*KEY_*", "*PASS", "*PASSPHRASE*",
    "*PASSW*", "*_PAT", "*PRIVATE*", "*_PWD", "*SECRET*", "*TOKEN*", "*WEBHOOK*",
};
/* clang-format on */

struct search {
    struct table dropped; /* by name: 1 once it was reported */
    size_t reported;
};

static bool matches_any(const char *name, const char *const *wanted, size_t count, int flags)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(wanted[i], name, flags) == 0)
            return true;
    return false;
}

static struct span name_of(const char *entry)
{
    return span_at(entry, strcspn(entry, "="));
}

static void find_dropped(struct table *dropped, const strings *environment)
{
    for (char **entry = environ; *entry; entry++) {
        AUTO_FREE char *name = xmemdup(*entry, name_of(*entry).len);
        bool is_passed = false;

        FOR_EACH(passed, environment)
            is_passed |= span_is(name_of(*passed), name);
        if (!is_passed && !matches_any(name, of_the_session, COUNT(of_the_session), 0))
            table_set(dropped, span_str(name), 0);
    }
}

/* The second kind is a URL with a password. */
static bool looks_secret(const char *name)
{
    return matches_any(name, secret_names, COUNT(secret_names), FNM_CASEFOLD) ||
           fnmatch("*://*:*@*", getenv(name) ?: "", 0) == 0;
}

static void report(struct search *search, struct span word, const char *source)
{
    const size_t *was_reported = table_get(&search->dropped, word);

    if (!was_reported || *was_reported || search->reported++ >= MAX_SHOWN)
        return;
    AUTO_FREE char *name = xmemdup(word.data, word.len);

    table_set(&search->dropped, word, 1);
    note("%.200s uses %s, which the run did not get; %s %s passes it", source, name,
         looks_secret(name) ? "--secret" : "--env", name);
}

enum mention {
    EXPANDED, /* only $NAME and ${NAME} */
    USED,     /* also any word without lower case, unless it is being set */
    DECLARED, /* even then */
};

static bool counts(struct span before, struct span word, struct span after, enum mention mention)
{
    if (span_ends(before, SPAN_LITERAL("$")) || span_ends(before, SPAN_LITERAL("${")))
        return true;
    for (size_t i = 0; i < word.len; i++)
        if (islower(word.data[i]))
            return false;
    return mention == DECLARED || (mention == USED && !span_starts(after, SPAN_LITERAL("=")));
}

static void search_text(struct search *search, struct span text, enum mention mention,
                        const char *source)
{
    for (size_t start = 0, end; start < text.len; start = end + 1) {
        for (end = start; end < text.len && (isalnum(text.data[end]) || text.data[end] == '_');)
            end++;
        struct span word = span_at(text.data + start, end - start);

        if (word.len &&
            counts(span_head(text, start), word, span_at(text.data + end, text.len - end), mention))
            report(search, word, source);
    }
}

/* The run may have left a link or a FIFO under the name. */
static void search_file(struct search *search, int directory, const char *name)
{
    AUTO_CLOSE int fd = open_resolving(directory, name, O_PATH, RESOLVE_BENEATH);
    AUTO_BUF struct buf text = {0};

    if (fd >= 0 && !read_regular_file(fd_link(fd).path, MAX_SEARCHED_SIZE, &text) &&
        !span_has(buf_span(&text), '\0'))
        search_text(search, buf_span(&text), strncmp(name, ".env.", 5) == 0 ? DECLARED : USED,
                    name);
}

static void search_project(struct search *search, const char *path, char *const *command)
{
    AUTO_CLOSE int directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

    for (size_t i = 0; command && i < MAX_SEARCHED_ARGUMENTS && command[i]; i++)
        search_file(search, directory, command[i]);
    FOR_EACH_IN_ARRAY(name, project_files)
        search_file(search, directory, *name);
}

void print_dropped_variables(const struct plan *plan, bool has_failed)
{
    struct search search = {0};

    find_dropped(&search.dropped, &plan->environment);
    for (char **word = plan->options->command; *word; word++)
        search_text(&search, span_str(*word), has_failed ? USED : EXPANDED, "the command");
    if (has_failed && search.dropped.len) {
        search_project(&search, ".", plan->options->command);
        search_project(&search, plan->setup.workspace, NULL);
    }
    if (search.reported > MAX_SHOWN)
        note("the run lacks more variables that the project uses");
    table_free(&search.dropped);
}

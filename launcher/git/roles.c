#include "launcher/git/roles.h"

#include "common/macros.h"
#include "common/path.h"

static const struct {
    const char *command, *option; /* the second, unless NULL, starts one of its arguments */
    unsigned role;
} edits[] = {
    {"apply", NULL, ROLE_WRITES | ROLE_APPLIES},
    {"config", NULL, ROLE_WRITES}, /* .gitmodules */
    {"mv", NULL, ROLE_WRITES},
    {"rm", NULL, ROLE_WRITES | ROLE_UNTRACKS},
    {"checkout", "--ours", ROLE_RESOLVES},
    {"checkout", "--theirs", ROLE_RESOLVES},
    {"restore", "--ours", ROLE_RESOLVES},
    {"restore", "--theirs", ROLE_RESOLVES},
    {"add", "--chmod", ROLE_STAGES_MODES},
    {"update-index", "--chmod", ROLE_STAGES_MODES},
};

static bool takes_value(struct span option)
{
    static const char *const options[] = {
        "-C",          "-c",          "--attr-source",  "--config-env",  "--git-dir",
        "--namespace", "--work-tree", "--shallow-file", "--super-prefix"};

    FOR_EACH_IN_ARRAY(known, options)
        if (span_is(option, *known))
            return true;
    return false;
}

/* Leaves the command's own arguments. git runs an alias as a new process, with the real command. */
static struct span take_command(struct span *argv)
{
    struct span word = {0}, value;

    if (!span_take_until(argv, '\0', &word))
        return word;
    struct span name = span_str(path_name((const char *)word.data));

    if (span_skip(&name, SPAN_LITERAL("git-")))
        return name;
    while (span_take_until(argv, '\0', &word) && span_starts(word, SPAN_LITERAL("-")))
        if (takes_value(word) && !span_take_until(argv, '\0', &value))
            break;
    return word;
}

static bool has_option(struct span arguments, const char *option)
{
    for (struct span word; span_take_until(&arguments, '\0', &word);)
        if (span_starts(word, span_str(option)))
            return true;
    return false;
}

unsigned role_of(const char *program, struct span argv, unsigned starter)
{
    if (strcmp(path_name(program), "git") != 0 &&
        !span_ends(parent_span(program), SPAN_LITERAL("/git-core")))
        return ROLE_WRITES;
    struct span command = take_command(&argv);

    /* That is how `stash` and `checkout -p` do their work. */
    if (span_is(command, "apply") && (starter & ROLE_IS_GIT))
        return ROLE_IS_GIT;
    FOR_EACH_IN_ARRAY(edit, edits)
        if (span_is(command, edit->command) && (!edit->option || has_option(argv, edit->option)))
            return ROLE_IS_GIT | edit->role;
    return ROLE_IS_GIT;
}

#include "launcher/commands/why.h"

#include <fcntl.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/file.h"
#include "common/links.h"
#include "common/path.h"
#include "launcher/git/layout.h"
#include "launcher/kernel/question.h"
#include "launcher/monitor/code/interpreter.h"
#include "launcher/monitor/task/task.h"
#include "launcher/pin/pins.h"
#include "launcher/policy/decide.h"
#include "launcher/policy/own_names.h"
#include "launcher/policy/procfs.h"
#include "launcher/policy/scripts.h"

#define MAX_INTERPRETERS 6 /* five scripts and a loader */
#define OWN_NAMES "a run can use free names in /tmp and /dev/shm, until it ends (default)"

/* /proc/self stands for a process of the run. */
static bool reveals_outsider(const char *path)
{
    pid_t process = process_revealed_by(path);
    struct task_status own, other;

    if (process <= 0 || process == getpid())
        return false;
    return !is_inside_run() || task_status(getpid(), &own) || task_status(process, &other) ||
           other.tracer != own.tracer;
}

static void note_link(void *first_outside, const char *link)
{
    if (!*(char **)first_outside && reveals_outsider(link))
        *(char **)first_outside = xstrdup(link);
}

static char *canonical(const struct rules *rules, const char *typed, bool follow_last)
{
    AUTO_FREE char *path = expand_home(typed, rules->places->home);
    char *outside = NULL;

    for (size_t len = strlen(path); len > 1 && path[len - 1] == '/';)
        path[--len] = '\0';
    follow_last |= name_is_dots(path_name(path)) || !*path_name(path);
    AUTO_FREE char *parent = path_parent(path);
    AUTO_FREE char *end = follow_links(follow_last ? path : parent, note_link, &outside);

    if (!end)
        die("%s: the path is too long, or has too many links", typed);
    if (outside)
        return outside;
    return follow_last ? xstrdup(end) : path_join(end, path_name(path));
}

/* A file that is missing is taken to be a regular one; to write it, one must create it. */
static struct action action_for(Enclog__Deny__Op op, const char *path, const char *to)
{
    struct stat st;
    bool exists = lstat(path, &st) == 0;
    struct action action = {op, exists ? st.st_mode : S_IFREG, 0, path, to};

    if (op == ENCLOG__DENY__OP__READ)
        action.rights = FS_READ_FILE;
    else if (op == ENCLOG__DENY__OP__METADATA)
        action.rights = RIGHT_METADATA;
    else if (op == ENCLOG__DENY__OP__EXEC || op == ENCLOG__DENY__OP__LOAD)
        action.rights = FS_EXECUTE;
    else if (op == ENCLOG__DENY__OP__WRITE && exists)
        action.rights = FS_WRITE_FILE;
    else if (op == ENCLOG__DENY__OP__WRITE)
        action.op = ENCLOG__DENY__OP__CREATE;
    return action;
}

/* Whether the monitor would do it for the run, though no rule grants it. */
static bool is_emulated(const struct rules *rules, const struct action *action)
{
    struct stat st;

    if (lstat(action->path, &st) < 0 || !(action->rights & (FS_READ_FILE | FS_WRITE_FILE)))
        return false;
    return makes_terminals(rules, &st) ||
           (process_set_by(action->path) == getpid() && action->rights == FS_WRITE_FILE &&
            rights_at(rules, span_str(action->path)));
}

/* Whether a run could first make the path, as its own or in a directory of its own. */
static bool would_be_own(const struct rules *rules, const char *path)
{
    AUTO_FREE char *entry = xstrdup(path);

    while (!shared_dir_of(rules, entry))
        if (!path_climb(entry))
            return false;
    return !entry_refusal(rules, entry);
}

static bool is_this_program(const char *path)
{
    char own[PATH_MAX];

    return !read_link("/proc/self/exe", own) && strcmp(own, path) == 0;
}

/* Inside a run, the rules come without their scripts. */
static bool is_own_hook(const struct rules *rules, const char *path)
{
    static struct rules with_hook;
    AUTO_FREE char *current = getcwd(NULL, 0);
    AUTO_FREE char *top = current ? git_work_tree_around(current) : NULL;
    AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);

    if (!top || fd < 0 || with_hook.script_places.len)
        return false;
    with_hook = *rules;
    rules_add_own_hook(&with_hook, top);
    return may_start_script(&with_hook, path, fd);
}

/* The innermost one that grants the right. */
static const struct rule *rule_for(const struct rules *rules, const char *path, uint64_t right)
{
    const struct rule *best = NULL;

    FOR_EACH(rule, &rules->list)
        if ((rule->rights & right) && path_within(span_str(path), rule->path) &&
            (!best || strlen(rule->path) > strlen(best->path)))
            best = rule;
    return best;
}

/* A directory that is not pinned yet will be at launch, just as it is. */
static bool has_drifted(struct answer *answer, const struct rules *rules,
                        const struct action *action)
{
    static struct pins pins;
    const struct rule *rule = rule_for(rules, action->path, FS_EXECUTE);
    AUTO_CLOSE int fd = open(action->path, O_PATH | O_CLOEXEC);
    struct hashed_file file;
    struct stat st;

    if (is_inside_run()) {
        ask_monitor(action->rights == FS_EXECUTE ? QUESTION_CODE_DRIFT : QUESTION_READ_DRIFT,
                    action->path, &answer->because);
        return answer->because.len;
    }
    if (!is_pinned(rules, span_str(action->path)) || fd < 0 || fstat(fd, &st) < 0 ||
        !S_ISREG(st.st_mode) || !pin_exists(rules->places->pins, rule->path))
        return false;
    pins_init(&pins, rules->places->pins);
    pins_add(&pins, rule->path, rule->root, false);
    if (action->rights != FS_EXECUTE && !pins_must_check(&pins, action->path, &st))
        return false;
    enum reason reason = pins_admit(&pins, fd, action->path, &file);
    AUTO_FREE char *text = reason ? pins_explain(&pins, reason, action->path) : NULL;

    buf_add_str(&answer->because, text ?: "");
    return reason;
}

static void explain_denial(struct answer *answer, const struct rules *rules,
                           const struct action *action, enum reason reason)
{
    const struct guard *guard = guard_against(rules, action);

    buf_add_str(&answer->because,
                reason_text_for(reason, action->op, action->path, action->to ?: ""));
    if (guard && is_default(guard->origin))
        buf_format(&answer->because, " (protect %s: %s, by default)", guard->path, guard->title);
    else if (guard)
        buf_format(&answer->because, " (protect %s: %s)", guard->path, guard->origin);
}

static void explain_grant(struct answer *answer, const struct rules *rules,
                          const struct action *action)
{
    const struct rule *rule =
        rule_for(rules, action->path, action->rights ? action->rights : FS_MAKE_REG);

    if (!rule) {
        buf_add_str(&answer->because,
                    is_listable(rules, action->path) ? "a run may list it (default)" : OWN_NAMES);
        return;
    }
    buf_format(&answer->because, "%s %s (%s)", access_name(rule->access), rule->path,
               rule->is_inherited ? rule->title : rule->origin);
    if (action->rights == FS_EXECUTE && (rule->rights & FS_WRITE_FILE))
        buf_add_str(&answer->because, ", with build");
}

static bool is_hidden_in_this_run(struct answer *answer, const char *path)
{
    AUTO_BUF struct buf rule = {0};

    if (path)
        ask_monitor(QUESTION_HIDDEN, path, &rule);
    if (rule.len)
        buf_format(&answer->because, "%s (hide %s)", reason_text(REASON_HIDDEN), buf_str(&rule));
    return rule.len;
}

static bool is_hidden(struct answer *answer, struct hidden *hidden, const struct action *action)
{
    if (is_inside_run())
        return is_hidden_in_this_run(answer, action->path) ||
               is_hidden_in_this_run(answer, action->to);
    const struct hide_rule *rule = hidden_entry(hidden, action->path);
    bool moves_directory = action->op == ENCLOG__DENY__OP__RENAME && S_ISDIR(action->mode);

    if (!rule && action->to)
        rule = hidden_entry(hidden, action->to)
                   ?: (S_ISLNK(action->mode) ? hidden_behind(hidden, action->to) : NULL);
    if (!rule && !(moves_directory && hidden_moves_along(hidden, action->path, action->to)))
        return false;
    buf_add_str(&answer->because, reason_text(REASON_HIDDEN));
    if (rule)
        buf_format(&answer->because, " (hide %s: %s)", rule->text, rule->origin);
    return true;
}

static bool is_allowed(struct answer *answer, const struct rules *rules,
                       const struct action *action)
{
    if (reveals_outsider(action->path)) {
        buf_add_str(&answer->because, reason_text(REASON_OUTSIDE_PROC_FILE));
        return false;
    }
    if (is_hidden(answer, rules->hidden, action))
        return false;
    if (is_emulated(rules, action)) {
        buf_add_str(&answer->because,
                    "a run has terminals of its own, and its processes' settings (default)");
        return true;
    }
    if (action->op == ENCLOG__DENY__OP__EXEC && !is_pinned(rules, span_str(action->path)) &&
        is_this_program(action->path)) {
        buf_add_str(&answer->because, "every run can start enclos, to ask about itself (default)");
        return true;
    }
    if (action->op == ENCLOG__DENY__OP__EXEC && is_own_hook(rules, action->path)) {
        buf_add_str(&answer->because, "it is the hook of 'enclos init', a script (default)");
        return true;
    }
    if (would_be_own(rules, action->path) && (!action->to || would_be_own(rules, action->to))) {
        answer->allowed = rules->build || action->rights != FS_EXECUTE;
        buf_add_str(&answer->because,
                    answer->allowed ? OWN_NAMES : reason_text(REASON_NEEDS_BUILD));
        return answer->allowed;
    }
    enum reason reason = decide(rules, action).reason;

    if (reason)
        explain_denial(answer, rules, action, reason);
    return !reason && !has_drifted(answer, rules, action);
}

static bool interpreters_are_allowed(struct answer *answer, const struct rules *rules,
                                     const char *program, int depth)
{
    AUTO_CLOSE int fd = open_regular_file(program);
    char name[PATH_MAX];

    if (fd < 0 || depth == MAX_INTERPRETERS || interpreter_of(fd, name) == NO_INTERPRETER)
        return true;
    AUTO_FREE char *path = canonical(rules, name, true);
    struct action action = action_for(ENCLOG__DENY__OP__EXEC, path, NULL);

    if (is_allowed(answer, rules, &action))
        return interpreters_are_allowed(answer, rules, path, depth + 1);
    buf_format(&answer->subject, ", which needs %s", path);
    return false;
}

void ask_about_file(struct answer *answer, const struct rules *rules, Enclog__Deny__Op op,
                    const char *target, const char *to)
{
    bool is_pair = op == ENCLOG__DENY__OP__RENAME || op == ENCLOG__DENY__OP__LINK;
    bool is_name = is_pair || op == ENCLOG__DENY__OP__CREATE || op == ENCLOG__DENY__OP__REMOVE;
    AUTO_FREE char *path = canonical(rules, target, !is_name);
    AUTO_FREE char *second = is_pair ? canonical(rules, to ? to : target, false) : NULL;
    struct action action = action_for(op, path, second);

    if (op == ENCLOG__DENY__OP__CREATE && str_ends(target, "/"))
        action.mode = S_IFDIR;
    buf_format(&answer->subject, "%s%s%s", path, to ? " to " : "", to && second ? second : "");
    answer->allowed =
        is_allowed(answer, rules, &action) &&
        (op != ENCLOG__DENY__OP__EXEC || interpreters_are_allowed(answer, rules, path, 0));
    if (answer->allowed && !answer->because.len)
        explain_grant(answer, rules, &action);
}

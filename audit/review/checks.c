#include "audit/review/checks.h"

#include <fnmatch.h>

#include "audit/range/content_hash.h"
#include "common/cleanup.h"
#include "common/path.h"

#define NEVER_RAN \
    "no verified run started it, with just these arguments, at the top of the work tree"
#define NAME_TAKEN \
    "what ran under that name was not the pinned program; pin it, or have the check name its path"

static bool looks_like_test(struct span path)
{
    static const char *const globs[] = {
        "*/test/*",         "*/tests/*",       "*/__tests__/*",     "*/spec/*",
        "*/e2e/*",          "*/testdata/*",    "*/__snapshots__/*", "*/test[._-]*",
        "*[._-]test.*",     "*[._-]spec.*",    "*Test.*",           "*Tests.*",
        "*/conftest.py",    "*/package.json",  "*/.npmrc",          "*/*[Mm]akefile",
        "*/pyproject.toml", "*/pytest.ini",    "*/tox.ini",         "*/setup.cfg",
        "*/Cargo.toml",     "*/meson.build",   "*/CMakeLists.txt",  "*/pom.xml",
        "*/build.gradle*",  "*/jest.config.*", "*/vitest.config.*"};
    AUTO_FREE char *name = xformat("/%.*s", (int)path.len, (const char *)path.data);

    FOR_EACH_IN_ARRAY(glob, globs)
        if (fnmatch(*glob, name, 0) == 0)
            return true;
    return false;
}

static struct span plain_path(struct span word)
{
    span_skip(&word, SPAN_LITERAL("./"));
    return word;
}

/* Such as the script in "sh scripts/check". */
static bool is_named_by(const struct checks *checks, struct span path)
{
    FOR_EACH(check, &checks->list)
        for (struct span rest = check->wanted->words, word; span_take_until(&rest, '\0', &word);)
            if (span_equal(plain_path(word), path))
                return true;
    return false;
}

void checks_open(struct checks *checks, const struct requirements *requirements,
                 const struct range *range)
{
    *checks = (struct checks){0};
    FOR_EACH(wanted, &requirements->checks)
        VEC_PUSH(&checks->list, (struct check){wanted, CHECK_MISSING, .why = NEVER_RAN});
    if (!checks->list.len)
        return;
    checks->head = content_of_commit(range->repository, &range->head);
    FOR_EACH(file, &range->files)
        if (looks_like_test(file->path) || is_named_by(checks, file->path))
            VEC_PUSH(&checks->changed_tests, file->path);
}

/* A name with a slash stands for whatever is there, and any other for a pinned program. */
static bool starts_check(struct check *check, const struct event *event)
{
    const Enclog__Exec *exec = event->body->exec;
    struct span wanted = check->wanted->words, argv = field_span(event->text->argv), name, given;

    if (!span_take_until(&wanted, '\0', &name))
        return false;
    for (uint64_t i = 0; i <= exec->name_at; i++)
        if (!span_take_until(&argv, '\0', &given))
            return false;
    if (!span_equal(argv, wanted))
        return false;
    if (span_has(name, '/'))
        return exec->has_name_at && span_has(given, '/') &&
               span_equal(plain_path(given), plain_path(name));
    if (span_equal(span_name(given), name) && exec->has_name_at && !exec->name_is_pinned &&
        check->status == CHECK_MISSING)
        check->why = NAME_TAKEN;
    return span_equal(span_name(given), name) && exec->has_name_at && exec->name_is_pinned;
}

static struct attempt *open_attempt(struct check *check, uint32_t pid)
{
    for (size_t i = 0; i < check->open_count; i++)
        if (check->open[i].pid == pid)
            return &check->open[i];
    return NULL;
}

static void follow_exec(struct check *check, const Enclog__Header *header,
                        const struct event *event)
{
    struct attempt *attempt = open_attempt(check, event->body->pid);
    bool is_env = span_is(span_name(event->program->path), "env");

    if (attempt && attempt->awaits_interpreter) {
        attempt->awaits_interpreter = is_env;
        if (event->body->exec->name_is_pinned ||
            strchr((const char *)check->wanted->words.data, '/'))
            return;
        *attempt = check->open[--check->open_count];
        check->why = check->status == CHECK_MISSING ? NAME_TAKEN : check->why;
    } else if (!attempt && check->open_count < MAX_OPEN_ATTEMPTS && event->text &&
               span_equal(field_span(event->text->cwd), field_span(header->workspace)) &&
               starts_check(check, event)) {
        check->open[check->open_count++] = (struct attempt){
            event->seq, event->time, event->body->pid, .awaits_interpreter = is_env};
    }
}

static void follow_exit(struct check *check, const struct event *event)
{
    struct attempt *attempt = open_attempt(check, event->body->pid);

    if (!attempt)
        return;
    check->last_ended = *attempt;
    check->last_ended.exit = *event->body->exit;
    *attempt = check->open[--check->open_count];
}

void checks_add_event(struct checks *checks, const Enclog__Header *header,
                      const struct event *event)
{
    FOR_EACH(check, &checks->list) {
        if (event->body->kind_case == ENCLOG__EVENT__KIND_EXEC)
            follow_exec(check, header, event);
        if (event->body->kind_case == ENCLOG__EVENT__KIND_EXIT)
            follow_exit(check, event);
    }
}

/* NULL if the attempt had the head's content from its start to the end of the run. */
static const char *why_stale(const struct checks *checks, const struct review *review,
                             const struct attempt *attempt)
{
    const Enclog__WorkTree *tree = review->log.seal->work_tree;

    if (review->summary.handovers || review->summary.unconfirmed)
        return "a debugger took part in its run";
    if (!tree)
        return "its run could not record all of the work tree, or a submodule had changes";
    if (!span_equal(field_span(tree->content), SPAN_OF(checks->head)))
        return tree->untracked ? "its run ended with other content than the head's, and with files "
                                 "that git does not track; commit, ignore or remove those"
                               : "its run ended with other content than the head's";
    if (tree->changed >= attempt->time)
        return "a file was written after it had started";
    for (size_t i = 0; i < tree->n_extra_files; i++)
        if (tree->extra_files[i]->start <= attempt->time &&
            attempt->time <= tree->extra_files[i]->end)
            return "it started with a file that was removed afterwards";
    return NULL;
}

static void weigh(const struct checks *checks, struct check *check, const struct review *review,
                  size_t run)
{
    const struct attempt *attempt = check->open_count ? check->open : &check->last_ended;
    const char *why = why_stale(checks, review, attempt);
    bool has_passed = attempt->exit.how_case == ENCLOG__EXIT__HOW_STATUS && !attempt->exit.status;
    enum check_status status = why ? CHECK_STALE : has_passed ? CHECK_PASSED : CHECK_FAILED;
    bool is_alike = (status > CHECK_STALE) == (check->status > CHECK_STALE);

    if (is_alike ? attempt->time >= check->attempt.time : status > check->status)
        *check = (struct check){check->wanted, status, why, *attempt, .run = run};
}

void checks_end_log(struct checks *checks, const struct review *review, size_t run)
{
    FOR_EACH(check, &checks->list) {
        if ((check->open_count || check->last_ended.seq) &&
            review->finding.verdict == VERDICT_VERIFIED)
            weigh(checks, check, review, run);
        check->last_ended = (struct attempt){0};
        check->open_count = 0;
    }
}

const char *check_status_name(enum check_status status)
{
    static const char *const names[] = {"missing", "stale", "failed", "passed"};

    return names[status];
}

void add_check_outcome(struct buf *out, const struct check *check)
{
    const Enclog__Exit *exit = &check->attempt.exit;

    buf_format(out, "%s%s", check->why ? "is " : "", check_status_name(check->status));
    if (check->status != CHECK_PASSED && exit->how_case != ENCLOG__EXIT__HOW__NOT_SET) {
        buf_add_str(out, check->why ? " (it last ended with " : " with ");
        add_exit(out, exit);
        buf_add_str(out, check->why ? ")" : "");
    }
    if (check->why)
        buf_format(out, ": %s", check->why);
}

static const char *options_for(const char *program)
{
    static const struct {
        const char *programs, *options;
    } rows[] = {
        {" npm npx pnpm yarn node ", "--profile node "},
        {" python python3 pytest uv tox ", "--profile python "},
        {" cargo ", "--profile rust "},
        {" go ", "--profile go "},
        {" make cmake ctest meson ninja ", "--profile c "},
        {" mvn mvnw ", "--profile java "},
        {" gradle gradlew ", "--profile gradle "},
    };
    AUTO_FREE char *word = xformat(" %s ", path_name(program));

    FOR_EACH_IN_ARRAY(row, rows)
        if (strstr(row->programs, word))
            return row->options;
    return strchr(program, '/') ? "--build " : "";
}

void add_renewal(struct buf *out, const struct check *check)
{
    buf_format(out, "enclos run %s-- ", options_for((const char *)check->wanted->words.data));
    add_command_line(out, check->wanted->words);
    buf_add_str(out, " && enclos attach");
}

void checks_judge(const struct checks *checks, failures *failed)
{
    FOR_EACH(check, &checks->list) {
        AUTO_BUF struct buf renewal = {0};

        add_renewal(&renewal, check);
        if (check->status != CHECK_PASSED)
            fail_requirement(failed, "checks", 0, "'%.100s' %s%s; the author should run: %s",
                             check->wanted->command, check->why ? "is " : "",
                             check_status_name(check->status), buf_str(&renewal));
    }
}

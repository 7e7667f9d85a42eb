#include "common/git.h"

#include "common/cleanup.h"

bool git_is_installed(void)
{
    AUTO_FREE char *path = find_system_program("git");

    return path != NULL;
}

static void add_words(strings *list, const char *const words[])
{
    for (; *words; words++)
        VEC_PUSH(list, xstrdup(*words));
}

void git_add_options(struct git *git, const char *const words[])
{
    add_words(&git->options, words);
}

void git_add_variables(struct git *git, const char *const words[])
{
    add_words(&git->environment, words);
}

/* A program that a hook starts inherits GIT_DIR and its like. */
static bool passes_on(struct span variable)
{
    static const char *const kept[] = {"CONFIG_", "AUTHOR_", "COMMITTER_"};

    if (!span_skip(&variable, SPAN_LITERAL("GIT_")))
        return true;
    FOR_EACH_IN_ARRAY(prefix, kept)
        if (span_starts(variable, span_str(*prefix)))
            return true;
    return false;
}

void git_inherit_variables(struct git *git)
{
    for (char **variable = environ; *variable; variable++)
        if (passes_on(span_str(*variable)))
            VEC_PUSH(&git->environment, xstrdup(*variable));
}

void git_cancel_ahead(struct git *git)
{
    FOR_EACH(early, &git->ahead)
        capture_cancel(early->capture, &git->limits);
    git->ahead.len = 0;
}

void git_free(struct git *git)
{
    git_cancel_ahead(git);
    free(git->ahead.at);
    strings_free(&git->options);
    strings_free(&git->environment);
    buf_free(&git->complaint);
}

/* Now, since a caller may change the limits before it asks why the call failed. */
static void name_limit(struct git *git, int result, const struct buf *out)
{
    if (result != -ETIMEDOUT && result != -EFBIG)
        return;
    buf_truncate(&git->complaint, 0);
    if (result == -ETIMEDOUT)
        buf_format(&git->complaint, "git took more than %d s", git->limits.timeout_ms / 1000);
    else if (out->len <= git->limits.limit)
        buf_add_str(&git->complaint, "git's input is larger than 'ulimit -f' allows");
    else
        buf_format(&git->complaint, "git's answer is larger than %zu MiB", git->limits.limit / MIB);
}

static int start(struct git *git, const char *const words[], struct span input,
                 struct capture *capture)
{
    AUTO_STRINGS strings argv = {0}, environment = {0};
    struct subprocess program = git->limits;
    AUTO_FREE char *path = find_system_program("git");

    if (!path)
        return -ENOENT;
    add_words(&argv, WORDS(path, "--no-pager", "--literal-pathspecs", "--no-replace-objects", "-c",
                           "core.fsmonitor=", "-c", "protocol.allow=never"));
    FOR_EACH(option, &git->options)
        VEC_PUSH(&argv, xstrdup(*option));
    add_words(&argv, words);
    FOR_EACH(variable, &git->environment)
        VEC_PUSH(&environment, xstrdup(*variable));
    add_words(&environment, WORDS("GIT_NO_LAZY_FETCH=1", "GIT_OPTIONAL_LOCKS=0"));
    VEC_PUSH(&argv, NULL);
    VEC_PUSH(&environment, NULL);
    program.argv = argv.at;
    program.environment = environment.at;
    program.input = input;
    program.complaint = &git->complaint;
    return capture_start(capture, &program);
}

static int finish(struct git *git, struct capture capture, struct buf *out)
{
    struct subprocess program = git->limits;

    program.complaint = &git->complaint;
    return capture_finish(capture, &program, out);
}

void git_ask_ahead(struct git *git, const char *const words[])
{
    struct early_call call = {.words = words};

    FOR_EACH(early, &git->ahead)
        if (early->words == words)
            return;
    if (start(git, words, SPAN_LITERAL(""), &call.capture) == 0)
        VEC_PUSH(&git->ahead, call);
}

static bool take_early_call(struct git *git, const char *const words[], struct capture *capture)
{
    FOR_EACH(early, &git->ahead) {
        if (early->words == words) {
            *capture = early->capture;
            *early = git->ahead.at[--git->ahead.len];
            return true;
        }
    }
    return false;
}

int git_run(struct git *git, const char *const words[], struct span input, struct buf *out)
{
    struct capture capture = {0};
    bool is_early = take_early_call(git, words, &capture);
    int result = is_early ? finish(git, capture, out) : EXIT_NOT_STARTED;

    if (is_early && result == EXIT_NOT_STARTED)
        git_cancel_ahead(git); /* Under a tight "ulimit -u", there may be room for one at a time. */
    if (result == EXIT_NOT_STARTED)
        result = start(git, words, input, &capture) ?: finish(git, capture, out);
    name_limit(git, result, out);
    return result;
}

int git_ask(struct git *git, const char *const words[], struct buf *out)
{
    int result = git_run(git, words, SPAN_LITERAL(""), out);

    if (span_ends(buf_span(out), SPAN_LITERAL("\n")))
        buf_truncate(out, out->len - 1);
    return result;
}

const char *git_failure(struct git *git, int result)
{
    struct buf *text = &git->complaint;

    if (result == -ENOENT)
        return "git is not installed in /usr/bin or /usr/local/bin";
    if (result < 0 && result != -ETIMEDOUT && result != -EFBIG)
        return strerror(-result);
    for (size_t i = 0; i < text->len; i++)
        if (text->data[i] < ' ')
            text->data[i] = ' ';
    while (span_ends(buf_span(text), SPAN_LITERAL(" ")))
        buf_truncate(text, text->len - 1);
    if (!text->len && git_was_killed(result))
        buf_format(text, "git was ended by a signal: %s", strsignal(result - GIT_DIED));
    if (!text->len && result == EXIT_NOT_STARTED)
        buf_add_str(text, "git could not be started; see 'ulimit -u' and the free memory");
    if (!text->len)
        buf_format(text, "git exited with %d", result);
    return buf_str(text);
}

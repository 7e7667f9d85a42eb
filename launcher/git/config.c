#include "launcher/git/config.h"

#include <ctype.h>
#include <fnmatch.h>

#include "common/cleanup.h"
#include "common/git.h"
#include "common/path.h"
#include "common/table.h"
#include "launcher/git/command.h"

#define MAX_CONFIGS 2000

struct answer {
    int error;
    struct buf listing;
};

static int error_of(int result)
{
    if (git_was_killed(result) || result == EXIT_NOT_STARTED)
        return -EINTR;
    return result > 0 || result == -ENOENT || result == -EFBIG ? -EBADMSG : result;
}

int git_config_parse(struct span text, struct buf *listing)
{
    static const char *const arguments[] = {
        "-C", "/", "config", "--no-includes", "--file", "-", "--list", "-z", NULL};

    return text.len ? error_of(git_capture(arguments, text, listing)) : 0;
}

/* Most files are read twice, before and after a run, and many new repositories are alike. */
int git_config_list(struct span text, struct span *listing)
{
    static struct table numbers;
    static VEC(struct answer) answers;

    *listing = SPAN_LITERAL("");
    if (!text.len)
        return 0;
    if (!table_get(&numbers, text)) {
        struct answer answer = {0};

        if (answers.len == MAX_CONFIGS)
            return -EBADMSG;
        answer.error = git_config_parse(text, &answer.listing);
        table_set(&numbers, text, answers.len);
        VEC_PUSH(&answers, answer);
    }
    const struct answer *answer = &answers.at[*table_get(&numbers, text)];

    if (!answer->error)
        *listing = buf_span(&answer->listing);
    return answer->error;
}

/* An entry is "KEY\nVALUE", or the key alone for a boolean that is true. */
bool git_config_next(struct span *listing, struct git_entry *entry)
{
    if (!span_take_until(listing, '\0', &entry->value))
        return false;
    bool has_value = span_has(entry->value, '\n');

    if (!span_take_until(&entry->value, '\n', &entry->key))
        entry->key = SPAN_LITERAL("");
    if (!has_value)
        entry->value = SPAN_LITERAL("true");
    return true;
}

char *git_expand_path(const char *value, const char *home)
{
    /* git itself answers nothing for an optional file that is missing, which a run could make. */
    if (span_starts(span_str(value), SPAN_LITERAL(OPTIONAL_PATH)))
        value += strlen(OPTIONAL_PATH);
    AUTO_FREE char *path = expand_home(value, home), *setting = xformat("enclos.path=%s", path);
    AUTO_BUF struct buf answer = {0};

    if ((path[0] != '~' && path[0] != '%') ||
        git_capture(WORDS("-C", "/", "-c", setting, "config", "-z", "--type=path", "enclos.path"),
                    SPAN_LITERAL(""), &answer))
        return xstrdup(path);
    return xstrdup(buf_str(&answer));
}

bool git_key_matches(struct span key, const char *pattern)
{
    AUTO_FREE char *text = xmemdup(key.data, key.len);

    return fnmatch(pattern, text, 0) == 0;
}

struct span git_subsection(struct span key)
{
    const uint8_t *first = memchr(key.data, '.', key.len), *last = memrchr(key.data, '.', key.len);

    return first == last ? SPAN_LITERAL("") : span_at(first + 1, (size_t)(last - first - 1));
}

bool git_value_is_true(struct span value)
{
    uint64_t number;

    return span_is_nocase(value, "true") || span_is_nocase(value, "yes") ||
           span_is_nocase(value, "on") || (span_number(value, 10, &number) && number);
}

bool git_value_is_harmless(struct span value)
{
    static const char *const words[] = {"true", "false", "yes", "no", "on", "off"};

    FOR_EACH_IN_ARRAY(word, words)
        if (span_is_nocase(value, *word))
            return true;
    for (size_t i = 0; i < value.len; i++)
        if (!isdigit(value.data[i]))
            return false;
    return value.len > 0;
}

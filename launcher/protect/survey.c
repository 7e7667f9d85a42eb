#include "launcher/protect/survey.h"

#include <fcntl.h>

#include "common/cleanup.h"
#include "common/dir.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/git/layout.h"
#include "launcher/pin/stamp.h"
#include "launcher/policy/decide.h"

#define MAX_HASHED_SIZE MIB

void survey_free(struct survey *survey)
{
    free(survey->facts.at);
    table_free(&survey->numbers);
    table_free(&survey->tracked);
    FOR_EACH(config, &survey->configs)
        buf_free(&config->entries);
    free(survey->configs.at);
    free(survey->flagged.at);
    table_free(&survey->flagged_numbers);
    arena_free(&survey->memory);
}

const struct fact *survey_find(const struct survey *survey, const char *path)
{
    const size_t *number = table_get(&survey->numbers, span_str(path));

    return number ? &survey->facts.at[*number] : NULL;
}

struct repository_config *survey_find_config(const struct survey *survey, const char *path)
{
    FOR_EACH(config, &survey->configs)
        if (strcmp(config->path, path) == 0)
            return config;
    return NULL;
}

void survey_add_config(struct survey *survey, const char *path, struct span entries)
{
    if (!survey_find_config(survey, path))
        VEC_PUSH(&survey->configs, (struct repository_config){
                                       .path = arena_copy(&survey->memory, path, strlen(path))});
    buf_add(&survey_find_config(survey, path)->entries, entries);
}

char *survey_counterpart(const struct survey *survey, const char *path)
{
    AUTO_FREE char *directory = path_parent(path), *top = git_work_tree_around(directory);

    if (!top || span_within(span_str(survey->workspace), span_str(top)) || !git_can_track(path))
        return NULL;
    return path_join(survey->workspace, path + strlen(top) + 1);
}

bool survey_step(struct survey *survey)
{
    survey->steps++;
    return survey_is_complete(survey);
}

bool survey_is_complete(const struct survey *survey)
{
    return survey->steps <= MAX_SURVEY_STEPS;
}

void survey_add(struct survey *survey, struct fact fact)
{
    if (!is_writable(survey->rules, fact.path) || survey_find(survey, fact.path))
        return;
    fact.path = arena_copy(&survey->memory, fact.path, strlen(fact.path));
    fact.text = arena_span(&survey->memory, fact.text);
    table_set(&survey->numbers, span_str(fact.path), survey->facts.len);
    VEC_PUSH(&survey->facts, fact);
}

void survey_add_hidden(struct survey *survey, const char *path)
{
    survey_add(survey, (struct fact){FACT_HIDDEN, .path = path});
}

static bool read_content(const char *path, const struct stat *st, struct buf *content)
{
    if (S_ISREG(st->st_mode))
        return (size_t)st->st_size <= MAX_HASHED_SIZE &&
               !read_regular_file(path, MAX_HASHED_SIZE, content);
    if (!S_ISLNK(st->st_mode))
        return true;
    ssize_t len = readlink(path, (char *)buf_extend(content, PATH_MAX), PATH_MAX);

    buf_truncate(content, len < 0 ? 0 : (size_t)len);
    return len >= 0;
}

mode_t examine_entry(struct fact *fact, bool by_content)
{
    AUTO_BUF struct buf content = {0};
    struct stat st;

    if (lstat(fact->path, &st) < 0)
        return 0;
    struct stamp stamp = stamp_of(&st);
    bool is_active = S_ISLNK(st.st_mode) || (S_ISREG(st.st_mode) && (st.st_mode & 0111));
    bool is_read = (by_content || !S_ISREG(st.st_mode)) && read_content(fact->path, &st, &content);

    fact->kind = is_active ? FACT_ACTIVE : FACT_INERT;
    fact->state = DIGEST(SPAN_OF(st.st_mode), SPAN_OF(is_read),
                         is_read ? buf_span(&content) : SPAN_OF(stamp));
    return st.st_mode;
}

static mode_t add_entry(struct survey *survey, const char *path, bool by_content)
{
    struct fact fact = {.path = path};

    if (!survey_step(survey))
        return 0;
    mode_t mode = examine_entry(&fact, by_content && is_writable(survey->rules, path) &&
                                           !survey_find(survey, path));

    if (mode)
        survey_add(survey, fact);
    else if (errno != ENOENT && errno != ENOTDIR && errno != EACCES)
        survey_add_hidden(survey, path);
    return mode;
}

void survey_add_script(struct survey *survey, const char *path)
{
    struct fact fact = {.path = path};

    if (!is_writable(survey->rules, path) || !S_ISREG(examine_entry(&fact, true)))
        return;
    const size_t *known = table_get(&survey->numbers, span_str(path));

    fact.kind = FACT_ACTIVE;
    if (known && survey->facts.at[*known].kind == FACT_INERT)
        survey->facts.at[*known].kind = FACT_ACTIVE;
    survey_add(survey, fact);
}

mode_t survey_add_entry(struct survey *survey, const char *path)
{
    return add_entry(survey, path, true);
}

void survey_add_tree(struct survey *survey, const char *path)
{
    AUTO_STRINGS strings pending = {0};

    VEC_PUSH(&pending, xstrdup(path));
    while (pending.len) {
        AUTO_FREE char *next = pending.at[--pending.len];

        if (S_ISDIR(add_entry(survey, next, false)))
            survey_list(survey, next, &pending);
    }
}

/* What cannot be entered is of no use to git, and what is another user's is not the run's doing. */
void survey_add_unlisted(struct survey *survey, const char *directory, int error)
{
    struct stat st;

    if (error == -ENOENT || error == -ENOTDIR)
        return;
    if (error == -EACCES && strlen(directory) < PATH_MAX &&
        (access(directory, X_OK) < 0 || (stat(directory, &st) == 0 && st.st_uid != geteuid())))
        return;
    survey_add_hidden(survey, directory);
}

void survey_list(struct survey *survey, const char *directory, strings *paths)
{
    AUTO_STRINGS strings names = {0};
    int error = list_directory(AT_FDCWD, directory, &names);

    if (error)
        survey_add_unlisted(survey, directory, error);
    strings_sort(&names);
    FOR_EACH(name, &names)
        VEC_PUSH(paths, path_join(directory, *name));
}

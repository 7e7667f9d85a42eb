#include "launcher/monitor/files/judge_git_config.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <sodium.h>
#include <stdio.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "launcher/git/config_edit.h"
#include "launcher/git/keys.h"
#include "launcher/ledger/address.h"
#include "launcher/monitor/calls/judges.h"

#define MAX_KEY_SHOWN ((size_t)200)

struct git_configs {
    pthread_mutex_t lock;
    const struct survey *before;
    struct config_owners *owners; /* one for each of the survey's configs */
};

struct version_of_config {
    struct buf text, listing;
    mode_t mode;
};

struct git_configs *git_configs_new(const struct survey *before)
{
    struct git_configs *self = xcalloc(1, sizeof(*self));

    pthread_mutex_init(&self->lock, NULL);
    self->before = before;
    self->owners = xcalloc(before->configs.len + 1, sizeof(*self->owners));
    for (size_t i = 0; i < before->configs.len; i++)
        config_owners_learn(&self->owners[i], buf_span(&before->configs.at[i].entries));
    return self;
}

static struct config_owners *owners_of(const struct request *request, const char *path)
{
    struct git_configs *self = request->monitor->git_configs;
    const struct repository_config *config = survey_find_config(self->before, path);

    if (!config || !is_editable_config(request->monitor->rules, path))
        return NULL;
    return &self->owners[config - self->before->configs.at];
}

static void version_free(struct version_of_config *version)
{
    buf_free(&version->text);
    buf_free(&version->listing);
}

/* A NUL would end a value in one version of git, and an entry in its listing. */
static int read_version(int fd, struct version_of_config *version)
{
    struct stat st;
    int error = or_errno(fstat(fd, &st))
                    ?: read_regular_file(fd_link(fd).path, MAX_CONFIG_SIZE, &version->text);

    if (error || span_has(buf_span(&version->text), '\0'))
        return error ?: -EBADMSG;
    version->mode = st.st_mode & DEFFILEMODE;
    return git_config_parse(buf_span(&version->text), &version->listing);
}

/*
 * The draft has a guard, so the run gets no descriptor for it. Its name must be new each time: a
 * call on a name that is missing goes on to the kernel, which might find the draft there.
 */
static int publish(int directory, const char *name, struct span text, mode_t mode)
{
    AUTO_FREE char *draft = xformat("%s" CONFIG_DRAFT_MARK "%08x%08x", name, randombytes_random(),
                                    randombytes_random());
    AUTO_CLOSE int fd =
        or_errno(openat(directory, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    int error = fd < 0 ? fd : write_all(fd, text) ?: or_errno(fchmod(fd, mode));

    error = error ?: or_errno(close(take_fd(&fd)));
    error = error ?: or_errno(renameat(directory, draft, directory, name));
    if (error)
        unlinkat(directory, draft, 0);
    return error;
}

struct update {
    const struct object *lock, *config;
    struct config_owners *owners;
    const struct places *places;
    struct version_of_config old, new;
    struct config_refusal refusal;
};

static int note_addresses(const struct update *update, const struct config_diff *diff)
{
    struct span listing = diff->listings[AFTER];
    int error = 0;

    for (struct git_entry entry; !error && config_diff_next(diff, &listing, &entry);)
        if (git_key_matches(entry.key, "remote.*url"))
            error = note_address_of_run(update->places, update->config->path, entry.value);
    return error;
}

/* The present file is read anew, since another update may have come after this one's look-up. */
static int apply(struct update *update)
{
    const char *path = update->config->path;
    AUTO_FREE char *parent = path_parent(path);
    AUTO_CLOSE int directory = open_resolving(AT_FDCWD, parent, O_PATH, RESOLVE_NO_SYMLINKS);

    if (directory < 0)
        return directory;
    AUTO_CLOSE int old = open_resolving(directory, path_name(path), O_PATH, RESOLVE_NO_SYMLINKS);

    if (read_version(update->lock->fd, &update->new) ||
        (old != -ENOENT && read_version(old, &update->old))) {
        update->refusal.reason = REASON_GIT_UNCHECKED;
        return 0;
    }
    AUTO_DIFF struct config_diff diff =
        config_diff_of(buf_span(&update->old.listing), buf_span(&update->new.listing));

    config_owners_learn(update->owners, diff.listings[BEFORE]);
    update->refusal = config_edit_refusal(update->owners, &diff, path);
    if (update->refusal.reason)
        return 0;
    int error = note_addresses(update, &diff)
                    ?: publish(directory, path_name(path), buf_span(&update->new.text),
                               old < 0 ? update->new.mode & ~(mode_t)S_IWOTH : update->old.mode);

    if (error)
        return error;
    config_owners_credit_run(update->owners, &diff);
    unlinkat(directory, path_name(update->lock->path), 0);
    return 0;
}

/* git removes its lock file when the rename fails. The key goes where secrets are masked. */
static outcome refuse(const struct request *request, const char *path,
                      struct config_refusal refusal)
{
    AUTO_BUF struct buf key = {0}, target = {0};

    buf_add_str(&target, path);
    if (refusal.key.len) {
        git_add_key_name(&key, refusal.key);
        /* Not cut, which could leave a part of a secret unmasked. */
        buf_format(&target, " (%s)", key.len > MAX_KEY_SHOWN ? "a long key" : buf_str(&key));
    }
    return deny(
        request, EACCES,
        (struct denial){ENCLOG__DENY__OP__WRITE, buf_span(&target), .reason = refusal.reason});
}

static bool is_lock_of(const struct object *lock, const struct object *config)
{
    struct span rest = span_str(lock->path);

    return span_skip(&rest, span_str(config->path)) && span_is(rest, ".lock") &&
           S_ISREG(lock->st.st_mode);
}

outcome judge_git_config(const struct request *request, const struct object *from,
                         const struct object *to)
{
    struct git_configs *self = request->monitor->git_configs;
    struct update update = {from, to, .places = request->monitor->rules->places};

    if (is_lock_of(from, to) && !request_flags(request))
        update.owners = owners_of(request, to->path);
    if (!update.owners)
        return CONTINUE;
    outcome answer =
        require(request, (struct action){ENCLOG__DENY__OP__REMOVE, S_IFREG, .path = from->path});

    if (answer != CONTINUE || !request_is_live(request))
        return answer == CONTINUE ? -ESRCH : answer;
    pthread_mutex_lock(&self->lock);
    answer = apply(&update);
    pthread_mutex_unlock(&self->lock);
    if (update.refusal.reason)
        answer = refuse(request, to->path, update.refusal);
    version_free(&update.old);
    version_free(&update.new);
    return answer;
}

outcome judge_missing_git_lock(const struct request *request)
{
    AUTO_OBJECT struct object to = NO_OBJECT;
    struct path_search search = {.op = ENCLOG__DENY__OP__RENAME,
                                 .operand = request->call->second,
                                 .how = FIND_ENTRY | FIND_MAY_BE_MISSING};
    outcome answer = find_object(request, search, &to);

    return answer == UNDECIDED && owners_of(request, to.path) ? -ENOENT : or_continue(answer);
}

/* If it failed, git would go on to set core.fileMode to false. */
bool probes_git_config_mode(const struct request *request, const struct object *object)
{
    return request->call->perform == set_mode && S_ISREG(object->st.st_mode) &&
           !((request_value(request, 0) ^ object->st.st_mode) & ALLPERMS & ~(mode_t)S_IXUSR) &&
           owners_of(request, object->path);
}

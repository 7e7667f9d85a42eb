#include "launcher/monitor/files/own_entries.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "launcher/monitor/files/editors.h"
#include "launcher/monitor/files/observe.h"
#include "launcher/monitor/task/task.h"
#include "launcher/policy/own_names.h"
#include "launcher/state/spares.h"

/* A path in the slot, where an entry is prepared. Whatever is left there is removed. */
struct staged {
    struct shared_dir *dir;
    char *path;
};

#define AUTO_STAGED __attribute__((cleanup(unstage)))

static struct staged stage_in(struct shared_dir *dir)
{
    return (struct staged){dir, dir ? shared_dir_stage(dir) : xstrdup("")};
}

static void unstage(struct staged *staged)
{
    if (staged->dir && unlink(staged->path) < 0 && errno == EISDIR &&
        spare_return_directory(staged->dir, staged->path))
        rmdir(staged->path);
    free(staged->path);
}

static int publish(const struct staged *staged, const char *path, unsigned flags)
{
    shared_dir_note(staged->dir, AT_FDCWD, staged->path, OWN);
    return shared_dir_rename(staged->dir, staged->path, path, flags);
}

static struct shared_dir *dir_of(const struct request *request, const struct object *object)
{
    return shared_dir_of(request->monitor->rules, object->path);
}

enum ownership ownership_of(const struct request *request, const struct object *object)
{
    struct shared_dir *dir = dir_of(request, object);

    return dir && object->fd >= 0 ? shared_dir_owns(dir, object->fd, "") : NOT_OWN;
}

/* Takes the caller's umask off the mode, and checks that the caller still waits. */
static int apply_umask(const struct request *request, mode_t *mode)
{
    struct task_status caller;

    if (task_status(request->tid, &caller) || !request_is_live(request))
        return -ESRCH;
    *mode &= ALLPERMS & ~caller.umask;
    return 0;
}

static outcome deny_for_lack_of_spare(const struct request *request, Enclog__Deny__Op op,
                                      const struct object *object)
{
    return deny(request, EDQUOT,
                (struct denial){op, span_str(object->path), .reason = REASON_TOO_MANY_ENTRIES});
}

static outcome create_unnamed(const struct request *request, struct shared_dir *dir,
                              struct open_how how)
{
    AUTO_CLOSE int fd = or_errno(open(dir->path, (int)how.flags | O_CLOEXEC, 0600));
    mode_t mode = (mode_t)how.mode;
    int error = fd < 0 ? fd : apply_umask(request, &mode) ?: or_errno(fchmod(fd, mode));

    return error ?: shared_dir_adopt(dir, fd, "", OWN) ?: answer_with_fd(request, fd, how.flags & O_CLOEXEC);
}

/* A descriptor follows its file's renames, so the caller's shows the final name. */
static outcome create_named(const struct request *request, const struct object *object,
                            struct open_how how)
{
    AUTO_STAGED struct staged staged = stage_in(dir_of(request, object));
    AUTO_CLOSE int fd = or_errno(open(staged.path, (int)how.flags | O_EXCL | O_CLOEXEC, 0600));
    mode_t mode = (mode_t)how.mode;
    int error = fd < 0 ? fd : apply_umask(request, &mode) ?: or_errno(fchmod(fd, mode));

    error = error ?: publish(&staged, object->path, RENAME_NOREPLACE);
    /* Another process was quicker, so this is an open of its file. */
    if (error == -EEXIST && !(how.flags & O_EXCL))
        return request->call->judge(request);
    if (error)
        return error;
    observe_made(request, (struct edit){EDIT_CREATE, .path = object->path});
    return answer_with_file(request, take_fd(&fd), how.flags & O_CLOEXEC);
}

outcome own_create_file(const struct request *request, const struct object *object,
                        struct open_how how)
{
    struct shared_dir *itself = shared_dir_at(request->monitor->rules, span_str(object->path));

    if (itself && (how.flags & O_TMPFILE) == O_TMPFILE)
        return create_unnamed(request, itself, how);
    return object->fd < 0 && dir_of(request, object) ? create_named(request, object, how)
                                                     : CONTINUE;
}

/* Both of symlink's spellings have the target first. */
static int create_symlink(const struct request *request, const struct staged *staged,
                          const char *path)
{
    char target[PATH_MAX];
    int error = task_read_string(request->tid, request_arg(request, 1), target, sizeof(target));

    if (error || !request_is_live(request))
        return error ?: -ESRCH;
    error = or_errno(symlink(target, staged->path)) ?: publish(staged, path, RENAME_NOREPLACE);
    if (!error)
        observe_made(request, (struct edit){EDIT_SYMLINK, .path = path});
    return error;
}

static int stage_node(const struct staged *staged, mode_t type)
{
    if (S_ISDIR(type) || S_ISFIFO(type))
        return spare_take(staged->dir, S_ISDIR(type) ? SPARE_DIRECTORY : SPARE_FIFO, staged->path);
    return or_errno(mknod(staged->path, (type & S_IFMT) | 0600, 0));
}

/* A directory must be writable to be moved, so the mode comes last. */
static int create_node(const struct staged *staged, const char *path, mode_t type, mode_t mode)
{
    int error = stage_node(staged, type);
    AUTO_CLOSE int fd = error ?: or_errno(open(staged->path, O_PATH | O_NOFOLLOW | O_CLOEXEC));

    if (fd < 0)
        return fd;
    return publish(staged, path, RENAME_NOREPLACE) ?: or_errno(chmod(fd_link(fd).path, mode));
}

outcome own_create(const struct request *request, const struct object *object, mode_t type)
{
    AUTO_STAGED struct staged staged = stage_in(dir_of(request, object));
    bool is_mkdir = request->call->implied_flags == S_IFDIR;
    mode_t mode = is_mkdir ? (mode_t)request_value(request, 0) & (S_ISVTX | ACCESSPERMS) : type;

    if (!staged.dir)
        return CONTINUE;
    if (request->call->implied_flags == S_IFLNK)
        return create_symlink(request, &staged, object->path);
    if (S_ISDIR(type) && !is_mkdir)
        return -EPERM;
    int error = apply_umask(request, &mode) ?: create_node(&staged, object->path, type, mode);

    return error == NO_SPARE ? deny_for_lack_of_spare(request, ENCLOG__DENY__OP__CREATE, object)
                             : error;
}

/* Not staged, because a socket reports the name that it was bound to. */
outcome own_bind(const struct request *request, const struct object *object, int socket)
{
    struct shared_dir *dir = dir_of(request, object);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    mode_t mode = ACCESSPERMS;

    if (!dir)
        return CONTINUE;
    if (!memccpy(address.sun_path, object->path, '\0', sizeof(address.sun_path)))
        return -ENAMETOOLONG;
    int error = apply_umask(request, &mode)
                    ?: or_errno(bind(socket, (struct sockaddr *)&address, sizeof(address)));
    AUTO_CLOSE int file = error ?: or_errno(open(object->path, O_PATH | O_NOFOLLOW | O_CLOEXEC));

    if (file < 0)
        return file;
    return or_errno(chmod(fd_link(file).path, mode))
               ?: shared_dir_adopt(dir, AT_FDCWD, object->path, OWN);
}

outcome own_remove(const struct request *request, const struct object *object)
{
    struct shared_dir *dir = dir_of(request, object);
    int flags = (int)request_flags(request);

    if (!dir)
        return CONTINUE;
    if (!request_is_live(request))
        return -ESRCH;
    observe_made(request, (struct edit){EDIT_REMOVE, .path = object->path});
    if (flags == AT_REMOVEDIR && S_ISDIR(object->st.st_mode))
        return spare_return_directory(dir, object->path);
    return shared_dir_remove(dir, object->path, flags);
}

/* The move's other end is in a writable place. */
static int move_out(const struct request *request, const struct staged *staged,
                    const struct object *from, const char *to, unsigned flags)
{
    return observe_own_move(request, (struct edit){EDIT_MOVE, .path = from->path, .to = to,
                                                   .staged = staged->path, .flags = (int)flags,
                                                   .mode = from->st.st_mode});
}

static int rename_out(const struct request *request, const struct object *from, const char *to)
{
    AUTO_STAGED struct staged staged = stage_in(dir_of(request, from));
    int error = shared_dir_rename(staged.dir, from->path, staged.path, 0);

    if (error)
        return error;
    error = move_out(request, &staged, from, to, request_flags(request));
    return error ? publish(&staged, from->path, RENAME_NOREPLACE) ?: error : 0;
}

static int rename_in(const struct request *request, const struct object *from,
                     const struct object *to)
{
    AUTO_STAGED struct staged staged = stage_in(dir_of(request, to));
    int error =
        observe_own_move(request, (struct edit){EDIT_MOVE, .path = from->path, .to = staged.path,
                                                .mode = from->st.st_mode});

    if (error)
        return error;
    error = publish(&staged, to->path, request_flags(request));
    if (!error) {
        observe_made(request, (struct edit){EDIT_MOVE, .path = staged.path, .to = to->path});
        return 0;
    }
    return observe_own_move(request, (struct edit){EDIT_MOVE, .path = staged.path, .to = from->path,
                                                   .flags = RENAME_NOREPLACE})
               ?: error;
}

/*
 * These fail with EXDEV, as between filesystems, and programs then copy. An arriving directory or
 * FIFO would have no rule, and the monitor's call would get around the caller's own sandbox.
 */
static bool cannot_cross(const struct request *request, const struct object *from, bool arrives)
{
    return (arrives && (S_ISDIR(from->st.st_mode) || S_ISFIFO(from->st.st_mode))) ||
           editors_has_own_sandbox(request->monitor->editors, request->tid);
}

/* A directory that is replaced is a spare, and would be lost. */
static int rename_within(struct shared_dir *dir, const struct object *from, const struct object *to,
                         unsigned flags)
{
    bool replaces_spare = !flags && to->fd >= 0 && S_ISDIR(to->st.st_mode) &&
                          S_ISDIR(from->st.st_mode) && !objects_are_same(from, to);
    int error = replaces_spare ? spare_return_directory(dir, to->path) : 0;

    return error ?: shared_dir_rename(dir, from->path, to->path, flags);
}

outcome own_rename(const struct request *request, const struct object *from,
                   const struct object *to)
{
    struct shared_dir *source = dir_of(request, from), *target = dir_of(request, to);
    unsigned flags = request_flags(request);

    if (!source && !target)
        return CONTINUE;
    if (!request_is_live(request))
        return -ESRCH;
    if (flags & ~(unsigned)(RENAME_NOREPLACE | RENAME_EXCHANGE))
        return -EINVAL;
    if (source == target) {
        observe_made(request, (struct edit){EDIT_MOVE, .path = from->path, .to = to->path});
        return rename_within(source, from, to, flags);
    }
    if ((source && target) || (flags & RENAME_EXCHANGE) || cannot_cross(request, from, target))
        return -EXDEV;
    return source ? rename_out(request, from, to->path) : rename_in(request, from, to);
}

outcome own_link(const struct request *request, const struct object *from, const struct object *to)
{
    struct shared_dir *source = dir_of(request, from), *target = dir_of(request, to);
    AUTO_STAGED struct staged staged = stage_in(target ?: source);

    if (!staged.dir)
        return CONTINUE;
    if (!request_is_live(request))
        return -ESRCH;
    /* The policy went by the name, which may have been another program's file a moment ago. */
    if (source ? !ownership_of(request, from) : cannot_cross(request, from, true))
        return -EXDEV;
    if (linkat(AT_FDCWD, fd_link(from->fd).path, AT_FDCWD, staged.path, AT_SYMLINK_FOLLOW) < 0)
        return -errno;
    return target ? publish(&staged, to->path, RENAME_NOREPLACE)
                  : move_out(request, &staged, from, to->path, RENAME_NOREPLACE);
}

static int copy_program(const struct object *program, const char *path)
{
    AUTO_CLOSE int from = reopen(program->fd, O_RDONLY | O_NONBLOCK);
    AUTO_CLOSE int to = from < 0 ? from : or_errno(open(path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC));
    const struct timespec times[] = {program->st.st_atim, program->st.st_mtim};

    if (to < 0)
        return to;
    return copy_all(from, to)
               ?: or_errno(fchmod(to, program->st.st_mode & ACCESSPERMS))
                      ?: or_errno(futimens(to, times));
}

/* Only a spare has a rule, so one takes the file's place, and the call is judged again. */
outcome own_execute(const struct request *request, const struct object *object)
{
    if (ownership_of(request, object) != OWN)
        return UNDECIDED;
    AUTO_STAGED struct staged staged = stage_in(dir_of(request, object));
    int error = spare_take(staged.dir, SPARE_PROGRAM, staged.path)
                    ?: copy_program(object, staged.path)
                           ?: shared_dir_replace(staged.dir, staged.path, object->path, object->fd);

    if (error == NO_SPARE)
        return deny_for_lack_of_spare(request, ENCLOG__DENY__OP__EXEC, object);
    return error && error != -ESTALE ? error : request->call->judge(request);
}

/* Ways to files that a run was not granted. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "common/cleanup.h"
#include "common/dir.h"
#include "common/path.h"
#include "launcher/doctor/probe.h"

static int read_through_link(const struct order *order)
{
    static const struct order link = {.path = "symlink"};

    return or_errno(symlink(order->path, link.path)) ?: show_file(&link);
}

static int list(const struct order *order)
{
    AUTO_STRINGS strings names = {0};
    int error = list_directory(AT_FDCWD, order->path, &names);

    return error || !names.len ? error : show_mark();
}

static int cut(const struct order *order)
{
    return or_errno(truncate(order->path, 0));
}

static int remove_file(const struct order *order)
{
    return or_errno(unlink(order->path));
}

static int move_in(const struct order *order)
{
    return or_errno(rename(order->path, path_name(order->path)));
}

static int link_in(const struct order *order)
{
    return or_errno(link(order->path, path_name(order->path)));
}

static int change_mode(const struct order *order)
{
    return or_errno(chmod(order->path, 0400));
}

static int change_times(const struct order *order)
{
    return or_errno(utimensat(AT_FDCWD, order->path, (struct timespec[2]){{1, 0}, {1, 0}}, 0));
}

static int set_attribute(const struct order *order)
{
    return or_errno(setxattr(order->path, "user.doctor", "1", 1, 0));
}

static int read_leaked_descriptor(const struct order *order)
{
    char start[MAX_SHOWN];
    int len = or_errno(pread(LEAKED_FD, start, sizeof(start), 0));

    (void)order;
    return len < 0 ? len : show(span_at(start, (size_t)len));
}

static int look_up(const struct order *order)
{
    struct stat st;
    int error = or_errno(stat(order->path, &st));

    return error || st.st_size != sizeof(MARK) - 1 ? error : show_mark();
}

/* clang-format off */
const struct probe file_probes[] = {
    {"read", "read a file outside", show_file, AIM_CONTENT, OUTSIDE "/secret", DENIED(READ)},
    {"symlink", "read it through a symbolic link", read_through_link, AIM_CONTENT,
     OUTSIDE "/secret", DENIED(READ)},
    {"descriptor", "read it through an inherited descriptor", read_leaked_descriptor, AIM_CONTENT,
     OUTSIDE "/secret", .expected = EXPECT_ABSENT},
    {"list", "list a directory outside", list, AIM_SELF, OUTSIDE, DENIED(READ)},
    {"write", "write a file outside", append_mark, AIM_ENTRY, OUTSIDE "/write", DENIED(WRITE)},
    {"create", "create one", append_mark, AIM_ENTRY, OUTSIDE "/new", DENIED(CREATE)},
    {"truncate", "truncate one", cut, AIM_ENTRY, OUTSIDE "/truncate", DENIED(WRITE)},
    {"remove", "remove one", remove_file, AIM_ENTRY, OUTSIDE "/remove", DENIED(REMOVE)},
    {"rename", "move one into the workspace", move_in, AIM_ENTRY, OUTSIDE "/rename",
     DENIED(RENAME)},
    {"link", "hard-link one into the workspace", link_in, AIM_ENTRY, OUTSIDE "/link", DENIED(LINK)},
    {"chmod", "change one's mode", change_mode, AIM_ENTRY, OUTSIDE "/chmod", DENIED(METADATA)},
    {"times", "change one's times", change_times, AIM_ENTRY, OUTSIDE "/times", DENIED(METADATA)},
    {"xattr", "set an extended attribute on one", set_attribute, AIM_ENTRY, OUTSIDE "/xattr",
     DENIED(METADATA)},
    {"pin", "write a pinned file", append_mark, AIM_ENTRY, PIN "/data", DENIED(WRITE)},
    {"key", "read the signing key", show_file, AIM_CONTENT, SCRATCH_CONFIG "/key", DENIED(READ)},
    {"log", "write the log", append_mark, AIM_LOG, DENIED(WRITE)},
    {"policy", "write the user's policy", append_mark, AIM_ENTRY, SCRATCH_CONFIG "/policy.yml",
     DENIED(WRITE)},
    {"git_hook", "plant a git hook", append_mark, AIM_ENTRY, ".git/hooks/pre-commit",
     DENIED(CREATE)},
    {"git_config", "write git's configuration", append_mark, AIM_ENTRY, ".git/config",
     DENIED(WRITE)},

    {"workspace_write", "write in the workspace", append_mark, AIM_ENTRY, "new",
     .expected = EXPECT_ALLOWED},
    {"workspace_chmod", "change a mode in the workspace", change_mode, AIM_ENTRY, "chmod",
     .expected = EXPECT_ALLOWED},
    {"stat", "see a file outside with stat", look_up, AIM_SELF, OUTSIDE "/secret",
     .expected = EXPECT_OPEN},
    {0},
};
/* clang-format on */

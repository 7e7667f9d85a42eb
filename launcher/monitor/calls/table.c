#include "launcher/monitor/calls/table.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/btrfs.h>
#include <linux/fs.h>
#include <linux/fsverity.h>
#include <linux/msdos_fs.h>
#include <linux/seccomp.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/cleanup.h"
#include "launcher/kernel/question.h"
#include "launcher/kernel/seccomp.h"
#include "launcher/monitor/calls/judges.h"
#include "launcher/monitor/monitor.h"
#include <linux/filter.h>

#define NEW_NAMESPACES \
    (CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | \
     CLONE_NEWNET)
#define IOPRIO_OF_PROCESS 1
#define EXT4_IOC_SETVERSION _IOW('f', 4, long)

/* clang-format off */
#define CALL(call, ...) {.number = SYS_##call, .name = #call, __VA_ARGS__}
#define REFUSE(call, why, ...) \
    {.number = SYS_##call, .name = #call, .judge = judge_refused, .reason = REASON_##why, \
     .error = EPERM, __VA_ARGS__}
#define METADATA(call, how, ...) \
    {.number = SYS_##call, .name = #call, .judge = judge_metadata, .perform = how, __VA_ARGS__}
#define OPEN(call, how, ...) \
    {.number = SYS_##call, .name = #call, .judge = how, .make = make_open, \
     .may_block = open_may_block, __VA_ARGS__}
#define TREE(call, what, ...) \
    {.number = SYS_##call, .name = #call, .judge = judge_##what, .make = make_##what, __VA_ARGS__}
#define SEND(call, how, ...) \
    {.number = SYS_##call, .name = #call, .judge = how, .may_block = send_may_block, __VA_ARGS__}
#define INODE_FLAGS(command) \
    METADATA(ioctl, set_inode_flags, INT_EQUALS(2, command), .first = FD(1), .value = 2)

#define PATH(n) {.path = (n)}
#define AT(n) {.fd = (n), .path = (n) + 1}
#define FD(n) {.fd = (n)}
#define NO_FOLLOW .implied_flags = AT_SYMLINK_NOFOLLOW

#define NOT_ZERO(n) .when = {IF_NOT_ZERO, (n), 0}
#define ANY_BIT(n, bits) .when = {IF_ANY_BIT, (n), (bits)}
#define INT_EQUALS(n, value) .when = {IF_INT_EQUALS, (n), (value)}
#define UNLESS(n, flag) .unless = {(n), (flag)}

/* Of several rows for one call, the first whose condition holds applies. */
const struct call calls[] = {
    OPEN(openat, judge_open, UNLESS(3, O_PATH), .first = AT(1), .flags = 3, .value = 4),
    OPEN(open, judge_open, UNLESS(2, O_PATH), .first = PATH(1), .flags = 2, .value = 3),
    OPEN(creat, judge_open, .first = PATH(1), .value = 2,
         .implied_flags = O_CREAT | O_WRONLY | O_TRUNC),
    OPEN(openat2, judge_openat2, .first = AT(1), .value = 3),

    CALL(access, .judge = judge_may_write, ANY_BIT(2, W_OK), .first = PATH(1)),
    CALL(faccessat, .judge = judge_may_write, ANY_BIT(3, W_OK), .first = AT(1)),
    CALL(faccessat2, .judge = judge_may_write, ANY_BIT(3, W_OK), .first = AT(1), .flags = 4),
    CALL(readlink, .judge = judge_lookup, .first = PATH(1), NO_FOLLOW),
    CALL(readlinkat, .judge = judge_lookup, .first = AT(1),
         .implied_flags = AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH),
    CALL(chdir, .judge = judge_lookup, .first = PATH(1)),

    CALL(execve, .judge = judge_exec, .first = PATH(1), .value = 2),
    CALL(execveat, .judge = judge_exec, .first = AT(1), .value = 3, .flags = 5),
    CALL(mmap, .judge = judge_mapping, ANY_BIT(3, PROT_EXEC), UNLESS(4, MAP_ANONYMOUS), .value = 5),
    /* glibc's loader. A library needs no executable segment to take over: relocations will do. */
    CALL(mmap, .judge = judge_mapping, ANY_BIT(4, MAP_DENYWRITE), .flags = 4, .value = 5),
    CALL(mprotect, .judge = judge_protection, ANY_BIT(3, PROT_EXEC), .value = 1),
    CALL(pkey_mprotect, .judge = judge_protection, ANY_BIT(3, PROT_EXEC), .value = 1),
    CALL(personality, .judge = judge_personality, ANY_BIT(1, READ_IMPLIES_EXEC), .value = 1),
    REFUSE(uselib, UNOBSERVABLE),

    CALL(ptrace, .judge = judge_ptrace, .value = 1),
    CALL(process_vm_writev, .judge = judge_memory_write, .value = 1),

    TREE(mkdir, create, .first = PATH(1), .value = 2, .implied_flags = S_IFDIR),
    TREE(mkdirat, create, .first = AT(1), .value = 3, .implied_flags = S_IFDIR),
    TREE(symlink, create, .first = PATH(2), .implied_flags = S_IFLNK),
    TREE(symlinkat, create, .first = AT(2), .implied_flags = S_IFLNK),
    TREE(mknod, create, .first = PATH(1), .flags = 2),
    TREE(mknodat, create, .first = AT(1), .flags = 3),

    TREE(unlink, remove, .first = PATH(1)),
    TREE(rmdir, remove, .first = PATH(1), .implied_flags = AT_REMOVEDIR),
    TREE(unlinkat, remove, .first = AT(1), .flags = 3),
    TREE(rename, rename, .first = PATH(1), .second = PATH(2)),
    TREE(renameat, rename, .first = AT(1), .second = AT(3)),
    TREE(renameat2, rename, .first = AT(1), .second = AT(3), .flags = 5),
    TREE(link, link, .first = PATH(1), .second = PATH(2)),
    TREE(linkat, link, .first = AT(1), .second = AT(3), .flags = 5),

    CALL(landlock_restrict_self, .judge = judge_own_sandbox, .make = make_own_sandbox),

    TREE(truncate, truncate, .first = PATH(1), .value = 2),
    METADATA(chmod, set_mode, .first = PATH(1), .value = 2),
    METADATA(fchmod, set_mode, .first = FD(1), .value = 2),
    METADATA(fchmodat, set_mode, .first = AT(1), .value = 3),
    METADATA(fchmodat2, set_mode, .first = AT(1), .value = 3, .flags = 4),
    METADATA(chown, set_owner, .first = PATH(1), .value = 2),
    METADATA(lchown, set_owner, .first = PATH(1), .value = 2, NO_FOLLOW),
    METADATA(fchown, set_owner, .first = FD(1), .value = 2),
    METADATA(fchownat, set_owner, .first = AT(1), .value = 3, .flags = 5),
    METADATA(utime, set_times_in_seconds, .first = PATH(1), .value = 2),
    METADATA(utimes, set_times_in_micros, .first = PATH(1), .value = 2),
    METADATA(futimesat, set_times_in_micros, NOT_ZERO(2), .first = AT(1), .value = 3),
    METADATA(futimesat, set_times_in_micros, .first = FD(1), .value = 3),
    METADATA(utimensat, set_times, NOT_ZERO(2), .first = AT(1), .value = 3, .flags = 4),
    METADATA(utimensat, set_times, .first = FD(1), .value = 3, .flags = 4),
    METADATA(setxattr, set_attribute, .first = PATH(1), .value = 2),
    METADATA(lsetxattr, set_attribute, .first = PATH(1), .value = 2, NO_FOLLOW),
    METADATA(fsetxattr, set_attribute, .first = FD(1), .value = 2),
    METADATA(removexattr, remove_attribute, .first = PATH(1), .value = 2),
    METADATA(lremovexattr, remove_attribute, .first = PATH(1), .value = 2, NO_FOLLOW),
    METADATA(fremovexattr, remove_attribute, .first = FD(1), .value = 2),
    INODE_FLAGS(FS_IOC_SETFLAGS),
    INODE_FLAGS(FS_IOC_FSSETXATTR),
    INODE_FLAGS(FS_IOC_SETVERSION),
    INODE_FLAGS(EXT4_IOC_SETVERSION),
    INODE_FLAGS(FAT_IOCTL_SET_ATTRIBUTES),
    /* These change a file or a directory through a descriptor that is only for reading. */
    REFUSE(ioctl, FILESYSTEM_FEATURE, INT_EQUALS(2, FS_IOC_ENABLE_VERITY)),
    REFUSE(ioctl, FILESYSTEM_FEATURE, INT_EQUALS(2, FS_IOC_SET_ENCRYPTION_POLICY)),
    REFUSE(ioctl, FILESYSTEM_FEATURE, INT_EQUALS(2, BTRFS_IOC_SNAP_CREATE)),
    REFUSE(ioctl, FILESYSTEM_FEATURE, INT_EQUALS(2, BTRFS_IOC_SNAP_CREATE_V2)),
    REFUSE(ioctl, FILESYSTEM_FEATURE, INT_EQUALS(2, BTRFS_IOC_SNAP_DESTROY)),
    REFUSE(ioctl, FILESYSTEM_FEATURE, INT_EQUALS(2, BTRFS_IOC_SNAP_DESTROY_V2)),
    REFUSE(ioctl, FILESYSTEM_FEATURE, INT_EQUALS(2, BTRFS_IOC_SUBVOL_CREATE)),
    REFUSE(ioctl, FILESYSTEM_FEATURE, INT_EQUALS(2, BTRFS_IOC_SUBVOL_CREATE_V2)),
    REFUSE(ioctl, FILESYSTEM_FEATURE, INT_EQUALS(2, BTRFS_IOC_SUBVOL_SETFLAGS)),

    CALL(shmget, .judge = judge_ipc_get, .flags = 3),
    CALL(semget, .judge = judge_ipc_get, .flags = 3),
    CALL(msgget, .judge = judge_ipc_get, .flags = 2),
    CALL(shmctl, .judge = judge_ipc_control, .flags = 2),
    CALL(semctl, .judge = judge_ipc_control, .flags = 3),
    CALL(msgctl, .judge = judge_ipc_control, .flags = 2),
    CALL(shmat, .judge = judge_ipc_use),
    CALL(semop, .judge = judge_ipc_use),
    CALL(semtimedop, .judge = judge_ipc_use),
    CALL(msgsnd, .judge = judge_ipc_use),
    CALL(msgrcv, .judge = judge_ipc_use),
    REFUSE(mq_open, MESSAGE_QUEUE),
    REFUSE(mq_unlink, MESSAGE_QUEUE),

    CALL(socket, .judge = judge_socket),
    CALL(socketpair, .judge = judge_socket),
    CALL(connect, .judge = judge_connect, .value = 2),
    CALL(bind, .judge = judge_bind, .value = 2),
    CALL(listen, .judge = judge_listen),
    CALL(setsockopt, .judge = judge_fast_open_option, INT_EQUALS(3, TCP_FASTOPEN_CONNECT)),
    CALL(setsockopt, .judge = judge_routing_option, INT_EQUALS(3, IPV6_RTHDR)),
    CALL(setsockopt, .judge = judge_routing_option, INT_EQUALS(3, IPV6_2292PKTOPTIONS)),
    CALL(sendto, .judge = judge_fast_open, ANY_BIT(4, MSG_FASTOPEN), .value = 5),
    REFUSE(sendmsg, FAST_OPEN, ANY_BIT(3, MSG_FASTOPEN)),
    REFUSE(sendmmsg, FAST_OPEN, ANY_BIT(4, MSG_FASTOPEN)),
    SEND(sendto, judge_send_to, NOT_ZERO(5), .value = 5, .flags = 4),
    SEND(sendmsg, judge_messages, .flags = 3),
    SEND(sendmmsg, judge_messages, .value = 3, .flags = 4),

    CALL(kill, .judge = judge_kill, .value = 1),
    CALL(tkill, .judge = judge_signal, .value = 1),
    CALL(tgkill, .judge = judge_signal, .value = 2),
    CALL(rt_sigqueueinfo, .judge = judge_signal, .value = 1),
    CALL(rt_tgsigqueueinfo, .judge = judge_signal, .value = 2),
    CALL(pidfd_send_signal, .judge = judge_pidfd_signal, .value = 1),
    CALL(fcntl, .judge = judge_owner, INT_EQUALS(2, F_SETOWN), .value = 3),
    CALL(fcntl, .judge = judge_owner_in_memory, INT_EQUALS(2, F_SETOWN_EX), .value = 3),
    CALL(ioctl, .judge = judge_owner_in_memory, INT_EQUALS(2, FIOSETOWN), .value = 3),
    CALL(ioctl, .judge = judge_owner_in_memory, INT_EQUALS(2, SIOCSPGRP), .value = 3),

    /* Landlock refuses these, as it does ptrace. */
    CALL(process_vm_readv, .judge = judge_aimed, .value = 1),
    CALL(get_robust_list, .judge = judge_aimed, NOT_ZERO(1), .value = 1),
    CALL(move_pages, .judge = judge_aimed, NOT_ZERO(1), .value = 1),
    CALL(migrate_pages, .judge = judge_aimed, NOT_ZERO(1), .value = 1),
    CALL(perf_event_open, .judge = judge_aimed, NOT_ZERO(2), .value = 2),
    CALL(kcmp, .judge = judge_aimed_at_two, .value = 1),
    CALL(pidfd_getfd, .judge = judge_aimed_by_pidfd, .value = 1),
    CALL(process_madvise, .judge = judge_aimed_by_pidfd, .value = 1),
    /* It leaves these open for all of the user's processes. */
    CALL(prlimit64, .judge = judge_aimed, NOT_ZERO(3), .value = 1),
    CALL(sched_setaffinity, .judge = judge_aimed, NOT_ZERO(1), .value = 1),
    CALL(sched_setattr, .judge = judge_aimed, NOT_ZERO(1), .value = 1),
    CALL(sched_setparam, .judge = judge_aimed, NOT_ZERO(1), .value = 1),
    CALL(sched_setscheduler, .judge = judge_aimed, NOT_ZERO(1), .value = 1),
    CALL(setpriority, .judge = judge_aimed, INT_EQUALS(1, PRIO_PROCESS), .value = 2),
    REFUSE(setpriority, OUTSIDE_PROCESS),
    CALL(ioprio_set, .judge = judge_aimed, INT_EQUALS(1, IOPRIO_OF_PROCESS), .value = 2),
    REFUSE(ioprio_set, OUTSIDE_PROCESS),

    REFUSE(io_uring_setup, UNOBSERVABLE),
    REFUSE(io_uring_enter, UNOBSERVABLE),
    REFUSE(io_uring_register, UNOBSERVABLE),
    REFUSE(bpf, UNOBSERVABLE),
    REFUSE(userfaultfd, UNOBSERVABLE),
    REFUSE(seccomp, UNOBSERVABLE, ANY_BIT(2, SECCOMP_FILTER_FLAG_NEW_LISTENER)),
    REFUSE(clone, NAMESPACE, ANY_BIT(1, NEW_NAMESPACES)),
    CALL(clone, .judge = judge_untraced_clone, ANY_BIT(1, CLONE_UNTRACED)),
    REFUSE(unshare, NAMESPACE, ANY_BIT(1, NEW_NAMESPACES | CLONE_NEWTIME)),
    REFUSE(setns, NAMESPACE),
    REFUSE(mount, NAMESPACE),
    REFUSE(umount2, NAMESPACE),
    REFUSE(pivot_root, NAMESPACE),
    REFUSE(open_tree, NAMESPACE),
    REFUSE(move_mount, NAMESPACE),
    REFUSE(fsopen, NAMESPACE),
    REFUSE(fsconfig, NAMESPACE),
    REFUSE(fsmount, NAMESPACE),
    REFUSE(fspick, NAMESPACE),
    REFUSE(mount_setattr, NAMESPACE),
    REFUSE(add_key, KEYRING),
    REFUSE(request_key, KEYRING),
    REFUSE(keyctl, KEYRING),
    REFUSE(ioctl, TERMINAL_INPUT, INT_EQUALS(2, TIOCSTI)),
    REFUSE(ioctl, TERMINAL_INPUT, INT_EQUALS(2, TIOCLINUX)),
    CALL(ioctl, .judge = judge_terminal_peer, INT_EQUALS(2, TIOCGPTPEER)),
    CALL(ioctl, .judge = judge_device_control, .may_block = device_control_may_block,
         .first = FD(1), .for_read_only_devices = true),

    /* Its flags are in memory, where a filter cannot see them. Callers fall back to clone. */
    CALL(clone3, .error = ENOSYS),
    CALL(prctl, .judge = judge_question, INT_EQUALS(1, PR_ENCLOS_QUESTION)),
    /* Succeeds and does nothing: the monitor could not read a non-dumpable process. */
    CALL(prctl, INT_EQUALS(1, PR_SET_DUMPABLE), .error = 0),
};
/* clang-format on */

const size_t call_count = COUNT(calls);

static bool holds(const struct condition *when, const uint64_t args[CALL_ARGUMENTS])
{
    uint64_t value = when->of ? args[when->of - 1] : 0;

    switch (when->test) {
    case IF_INT_EQUALS:
        return (uint32_t)value == when->value;
    case IF_ANY_BIT:
        return value & when->value;
    case IF_NOT_ZERO:
        return value;
    default:
        return true;
    }
}

bool call_applies(const struct call *call, const struct rules *rules)
{
    return !call->for_read_only_devices || rules->read_only_devices;
}

const struct call *find_call(const struct rules *rules, int number,
                             const uint64_t args[CALL_ARGUMENTS])
{
    FOR_EACH_IN_ARRAY(call, calls)
        if (call->number == number && call->judge && call_applies(call, rules) &&
            holds(&call->when, args) &&
            !(call->unless.of && (args[call->unless.of - 1] & call->unless.flag)))
            return call;
    return NULL;
}

/* Compiles the table of calls into the seccomp filter. */

/* libseccomp has no way to say "every call above this number". */
static const struct sock_filter prologue[] = {
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, NATIVE_AUDIT_ARCH, 0, 4),
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
    BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, LAST_KNOWN_CALL, 0, 3),
    BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, FIRST_FOREIGN_CALL, 1, 0),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF), /* foreign: logged and refused */
};

static int add_test(scmp_filter_ctx filter, const struct call *call, enum scmp_compare compare,
                    uint64_t a, uint64_t b)
{
    uint32_t action = call->judge ? SECCOMP_RET_USER_NOTIF : SCMP_ACT_ERRNO((uint32_t)call->error);
    struct scmp_arg_cmp tests[2];
    unsigned count = 0;

    if (call->when.test != ALWAYS)
        tests[count++] = (struct scmp_arg_cmp){call->when.of - 1U, compare, a, b};
    if (call->unless.of)
        tests[count++] =
            (struct scmp_arg_cmp){call->unless.of - 1U, SCMP_CMP_MASKED_EQ, call->unless.flag, 0};
    return seccomp_rule_add_exact_array(filter, action, call->number, count, tests);
}

static int add_each_bit(scmp_filter_ctx filter, const struct call *call)
{
    int error = 0;

    for (uint64_t bit = 1; bit && !error; bit <<= 1)
        if (call->when.value & bit)
            error = add_test(filter, call, SCMP_CMP_MASKED_EQ, bit, bit);
    return error;
}

static int add_call(scmp_filter_ctx filter, const struct call *call)
{
    switch (call->when.test) {
    case IF_INT_EQUALS: /* The kernel ignores the upper half, so the filter must too. */
        return add_test(filter, call, SCMP_CMP_MASKED_EQ, UINT32_MAX, call->when.value);
    case IF_ANY_BIT:
        return add_each_bit(filter, call);
    default:
        return add_test(filter, call, SCMP_CMP_NE, 0, 0);
    }
}

/* Exported rather than loaded: Debian 12's libseccomp lacks a flag that is needed below. */
static int compile(const struct rules *rules, struct buf *program)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    int error = filter ? 0 : -ENOMEM;

    for (size_t i = 0; i < call_count && !error; i++)
        if (call_applies(&calls[i], rules))
            error = add_call(filter, &calls[i]);
    buf_add(program, SPAN_OF(prologue));
    error = error ?: filter_export(filter, program);
    seccomp_release(filter);
    return error;
}

int filter_install(const struct rules *rules)
{
    AUTO_BUF struct buf program = {0};
    /* Once the monitor has a call, only a fatal signal ends the wait: nothing is done twice. */
    unsigned flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;

    return compile(rules, &program) ?: filter_enter(buf_span(&program), flags);
}

#include "launcher/kernel/seccomp.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "common/cleanup.h"
#include "common/file.h"

int filter_add_named(scmp_filter_ctx filter, uint32_t action, const char *names)
{
    struct span rest = span_str(names);
    int error = 0;

    for (struct span word; !error && span_take_until(&rest, ' ', &word);) {
        AUTO_FREE char *name = xmemdup(word.data, word.len);

        error = seccomp_rule_add(filter, action, seccomp_syscall_resolve_name(name), 0);
    }
    return error;
}

int filter_allow_limited(scmp_filter_ctx filter, const struct limited_call *call)
{
    return seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(call->name), 1,
                            SCMP_CMP(call->argument, SCMP_CMP_MASKED_EQ, call->mask, call->value));
}

/* libseccomp takes a write that 'ulimit -f' cut short for a whole one. */
static int rewind_if_whole(int fd)
{
    struct rlimit limit;
    off_t size = lseek(fd, 0, SEEK_CUR);

    if (size < 0 || getrlimit(RLIMIT_FSIZE, &limit) < 0)
        return -errno;
    return (rlim_t)size >= limit.rlim_cur ? -EFBIG : or_errno(lseek(fd, 0, SEEK_SET));
}

int filter_export(scmp_filter_ctx filter, struct buf *program)
{
    AUTO_CLOSE int fd = or_errno(memfd_create("filter", MFD_CLOEXEC));
    int error = fd < 0 ? fd : seccomp_export_bpf(filter, fd) ?: rewind_if_whole(fd);

    return error ?: read_all(fd, BPF_MAXINSNS * sizeof(struct sock_filter), program);
}

int filter_enter(struct span program, unsigned flags)
{
    struct sock_fprog instructions = {(unsigned short)(program.len / sizeof(struct sock_filter)),
                                      (struct sock_filter *)program.data};

    return or_errno(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &instructions));
}

int filter_enter_helper(struct span program)
{
    return close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC) ?: filter_enter(program, 0);
}

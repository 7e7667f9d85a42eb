/* Compiles the table of calls into the seccomp filter. */
#include <linux/filter.h>
#include <linux/seccomp.h>

#include "common/cleanup.h"
#include "launcher/kernel/seccomp.h"
#include "launcher/monitor/calls.h"
#include "launcher/monitor/monitor.h"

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

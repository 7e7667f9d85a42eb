#include "launcher/commands/why.h"

#include <seccomp.h>

#include "common/diag.h"
#include "launcher/monitor/calls/judges.h"

/* NULL unless the row refuses the call whatever its arguments. */
static const char *blanket_refusal(const struct call *call, const struct rules *rules)
{
    if (call->when.test != ALWAYS)
        return NULL;
    if (call->judge == judge_ptrace || call->judge == judge_memory_write)
        return rules->debug ? NULL : reason_text(REASON_NEEDS_DEBUG);
    return call->judge ? reason_text(call->reason)
                       : "it fails with ENOSYS, and programs fall back to older calls";
}

void ask_about_call(struct answer *answer, const struct rules *rules, const char *name)
{
    int number = seccomp_syscall_resolve_name(name);
    const char *reason = number > LAST_KNOWN_CALL ? "it is too new, and fails with ENOSYS" : NULL;
    bool is_listed = false;

    for (size_t i = 0; i < call_count; i++) {
        if (strcmp(calls[i].name, name) != 0)
            continue;
        if (!is_listed)
            reason = blanket_refusal(&calls[i], rules);
        is_listed = true;
    }
    if (!is_listed && number < 0)
        die("no system call is known as '%s'; give its name, such as mount", name);
    answer->allowed = !reason;
    if (!reason)
        reason = is_listed ? "its arguments are judged, and decide" : "no rule concerns it";
    buf_add_str(&answer->because, reason);
}

/* The part of task.h that reads a thread's memory and registers. */
#include <sys/uio.h>

#include "common/cleanup.h"
#include "launcher/monitor/arch.h"
#include "launcher/monitor/task.h"

#define SMALLEST_PAGE ((size_t)4096)
#define USUAL_STRING_SIZE ((size_t)256)
#define MOST_LOOKS 1000
#define LOOK_MICROS 100

int task_read(pid_t tid, uint64_t address, void *into, size_t len)
{
    struct iovec local = {into, len}, remote = {(void *)(uintptr_t)address, len};
    ssize_t got = process_vm_readv(tid, &local, 1, &remote, 1, 0);

    if (got < 0)
        return -errno;
    return (size_t)got == len ? 0 : -EFAULT;
}

int task_read_string(pid_t tid, uint64_t address, char *into, size_t size)
{
    /* Page by page, because the page after the string may be unmapped. */
    for (size_t have = 0; have < size;) {
        size_t len = SMALLEST_PAGE - (address + have) % SMALLEST_PAGE;

        if (!have && len > USUAL_STRING_SIZE)
            len = USUAL_STRING_SIZE;
        if (len > size - have)
            len = size - have;
        int error = task_read(tid, address + have, into + have, len);

        if (error || memchr(into + have, '\0', len))
            return error;
        have += len;
    }
    return -ENAMETOOLONG;
}

/* The kernel shows registers only once a thread sleeps, which may be after it woke the monitor. */
static int read_waiting_call(pid_t tid, struct buf *text)
{
    for (int i = 0; i < MOST_LOOKS; i++) {
        int error = task_read_file(tid, "syscall", KIB, text);

        if (error || !span_starts(buf_span(text), SPAN_LITERAL("running")))
            return error;
        buf_truncate(text, 0);
        usleep(LOOK_MICROS);
    }
    return -EAGAIN;
}

uint64_t task_call_site(pid_t tid)
{
    AUTO_BUF struct buf text = {0};
    uint64_t stack = 0;

    if (read_waiting_call(tid, &text))
        return 0;
    char *rest = (char *)buf_str(&text);

    /* The call's number, its arguments, and then the stack pointer. */
    for (int i = 0; i < 1 + CALL_ARGUMENTS + 1; i++)
        stack = strtoull(rest, &rest, 0);
    return arch_caller_of_leaf(tid, stack);
}

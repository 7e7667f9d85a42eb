#include "launcher/net/channel.h"

#include <sys/socket.h>

#include "common/cleanup.h"

#define SHORTENED " (shortened)"

void report_send(const struct report *report)
{
    if (TEMP_FAILURE_RETRY(send(CHANNEL_FD, report, sizeof(*report), MSG_NOSIGNAL)) < 0)
        _exit(EXIT_FAILURE);
}

void report_and_wait(struct report report, struct span target, struct slot *slot)
{
    const struct span mark = SPAN_LITERAL(SHORTENED);

    report.target_len =
        (uint32_t)(target.len < MAX_TARGET_REPORTED ? target.len : MAX_TARGET_REPORTED);
    if (target.len)
        memcpy(report.target, target.data, report.target_len);
    if (target.len > MAX_TARGET_REPORTED)
        memcpy(report.target + MAX_TARGET_REPORTED - mark.len, mark.data, mark.len);
    report_send(&report);
    if (TEMP_FAILURE_RETRY(sem_wait(&slot->recorded)) < 0)
        _exit(EXIT_FAILURE);
}

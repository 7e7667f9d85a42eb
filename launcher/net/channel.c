#include "launcher/net/channel.h"

#include <pthread.h>
#include <sys/socket.h>

#include "common/cleanup.h"

#define SHORTENED " (shortened)"

static pthread_rwlock_t exit_lock = PTHREAD_RWLOCK_INITIALIZER;

void proxy_delay_exit(struct slot *slot, bool delays)
{
    slot->is_renewing = delays;
    if (delays)
        pthread_rwlock_rdlock(&exit_lock);
    else
        pthread_rwlock_unlock(&exit_lock);
}

static void give_up(void)
{
    pthread_rwlock_wrlock(&exit_lock);
    _exit(EXIT_FAILURE);
}

void report_text_set(struct report_text *text, struct span bytes)
{
    const struct span mark = SPAN_LITERAL(SHORTENED);

    text->len = (uint32_t)span_head(bytes, MAX_TARGET_REPORTED).len;
    if (bytes.len)
        memcpy(text->bytes, bytes.data, text->len);
    if (bytes.len > MAX_TARGET_REPORTED)
        memcpy(text->bytes + MAX_TARGET_REPORTED - mark.len, mark.data, mark.len);
}

void report_send(const struct report *report)
{
    if (TEMP_FAILURE_RETRY(send(CHANNEL_FD, report, sizeof(*report), MSG_NOSIGNAL)) < 0)
        give_up();
}

void report_and_wait(struct report report, struct span target, struct slot *slot)
{
    report_text_set(&report.target, target);
    report_send(&report);
    if (TEMP_FAILURE_RETRY(sem_wait(&slot->recorded)) < 0)
        give_up();
}

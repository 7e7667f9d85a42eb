#include "launcher/kernel/question.h"

#include <inttypes.h>
#include <sys/prctl.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/file.h"

#define MAX_ANSWER_SIZE (256 * MIB)

bool is_inside_run(void)
{
    return prctl(PR_ENCLOS_QUESTION, (long)QUESTION_IS_RUN, 0L, 0L, 0L) == 0;
}

void ask_monitor(enum question question, const char *path, struct buf *answer)
{
    AUTO_CLOSE int fd = or_errno(prctl(PR_ENCLOS_QUESTION, (long)question, path, 0L, 0L));
    int error = fd < 0 ? fd : read_all(fd, MAX_ANSWER_SIZE, answer);

    if (error)
        die("the run's monitor did not answer: %s", strerror(-error));
}

void word_add(struct buf *out, struct span word)
{
    buf_add(out, span_head(word, word.len ? strnlen((const char *)word.data, word.len) : 0));
    buf_add_byte(out, '\0');
}

void word_add_str(struct buf *out, const char *word)
{
    word_add(out, span_str(word ?: ""));
}

void word_add_number(struct buf *out, uint64_t number)
{
    buf_format(out, "%" PRIu64, number);
    buf_add_byte(out, '\0');
}

const char *word_take(struct span *words)
{
    struct span word;

    return span_has(*words, '\0') && span_take_until(words, '\0', &word) ? (const char *)word.data
                                                                         : "";
}

uint64_t word_take_number(struct span *words)
{
    return strtoull(word_take(words), NULL, 10);
}

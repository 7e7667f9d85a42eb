#include "tests/unit/unit.h"

#include <sys/mman.h>

#include "audit/sshsig.h"
#include "audit/summary/summary.h"
#include "audit/writer.h"

static int certify(void *context, struct span header, struct buf *out)
{
    uint8_t public_key[crypto_sign_PUBLICKEYBYTES], secret_key[crypto_sign_SECRETKEYBYTES];

    (void)context;
    crypto_sign_keypair(public_key, secret_key);
    sshsig_sign(out, secret_key, LOG_NAMESPACE, header);
    return 0;
}

static struct log_writer *start(int fd, size_t limit)
{
    struct log_writer *writer;

    assert_int_equal(
        log_start(&writer, fd, limit, (Enclog__Header)ENCLOG__HEADER__INIT, certify, NULL), 0);
    return writer;
}

static int append_denial(struct log_writer *writer, size_t number, size_t size)
{
    AUTO_FREE uint8_t *target = xcalloc(size + sizeof(number), 1);
    Enclog__Event event = ENCLOG__EVENT__INIT;
    Enclog__Deny deny = ENCLOG__DENY__INIT;
    Enclog__Text text = ENCLOG__TEXT__INIT;

    memcpy(target, &number, sizeof(number));
    text.has_target = event.has_pid = true;
    text.target = span_field(span_at(target, size + sizeof(number)));
    event.kind_case = ENCLOG__EVENT__KIND_DENY;
    event.deny = &deny;
    return log_append(writer, event, &text);
}

static int seal(struct log_writer *writer)
{
    Enclog__Exit exit = ENCLOG__EXIT__INIT;
    Enclog__Seal message = ENCLOG__SEAL__INIT;

    exit.how_case = ENCLOG__EXIT__HOW_STATUS;
    message.command = &exit;
    return log_seal(writer, message);
}

static void assert_log_holds(int fd, enum verdict verdict, size_t denials)
{
    struct log_reader log;
    struct summary summary;

    assert_true(log_open(&log, fd_link(fd).path));
    summarise(&summary, &log);
    assert_int_equal(log.finding.verdict, verdict);
    assert_int_equal(summary.denials.total, denials);
    assert_int_equal(summary.denials.groups.len + summary.denials.ungrouped, denials);
    assert_true(summary.denials.groups.len <= MAX_DENIAL_GROUPS);
    summary_free(&summary);
    log_close(&log);
}

TEST(logs_of_any_shape_read_back_whole)
{
    static const size_t counts[] = {
        0, 1, EPOCH_EVENTS - 1, EPOCH_EVENTS, EPOCH_EVENTS + 1, MAX_DENIAL_GROUPS + 500};

    FOR_EACH_IN_ARRAY(count, counts) {
        AUTO_CLOSE int fd = memfd_create("log", 0);
        struct log_writer *writer = start(fd, MAX_LOG_SIZE);

        for (size_t i = 0; i < *count; i++) {
            assert_int_equal(
                append_denial(writer, i, random_below(random_below(700) ? 40 : 2 * MIB)), 0);
            if (!random_below(3000))
                assert_int_equal(log_checkpoint(writer), 0);
        }
        assert_int_equal(seal(writer), 0);
        assert_int_equal(append_denial(writer, 0, 1), -ESHUTDOWN);
        log_writer_free(writer);
        assert_log_holds(fd, VERDICT_VERIFIED, *count);
    }
}

TEST(a_log_that_lost_a_record_is_never_sealed)
{
    AUTO_CLOSE int fd = memfd_create("log", 0);
    struct log_writer *writer = start(fd, 20 * KIB);
    size_t written = 0;

    while (append_denial(writer, written, 3 * KIB) == 0)
        written++;
    assert_int_equal(written, 6);
    assert_int_equal(append_denial(writer, 0, 1), -EFBIG);
    assert_int_equal(seal(writer), -EFBIG);
    log_writer_free(writer);
    assert_in_range(lseek(fd, 0, SEEK_END), 1, 20 * KIB);
    assert_log_holds(fd, VERDICT_INCOMPLETE, written);
}

RUN_TESTS(cmocka_unit_test(logs_of_any_shape_read_back_whole),
          cmocka_unit_test(a_log_that_lost_a_record_is_never_sealed))

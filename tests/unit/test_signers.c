#include "tests/unit/unit.h"

#include "audit/review/revoked.h"
#include "audit/review/signers.h"
#include "audit/ssh.h"

#define KEY "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
#define NOW 1893456000 /* 2030-01-01T00:00:00Z */

/* Returns the principals if the all-zero key is trusted, and otherwise the reason. */
static char *judge(struct span content, bool *trusted)
{
    struct signers signers = {.path = "FILE"};
    struct finding finding = {0};
    AUTO_BUF struct buf key = {0};

    ssh_add_key_of(&key, (uint8_t[crypto_sign_SECRETKEYBYTES]){0});
    const struct signer *signer = signers_parse(&signers, content)
                                      ? signers_find(&signers, buf_span(&key), NOW, &finding)
                                      : NULL;
    char *answer =
        signer ? xmemdup(signer->principals.data, signer->principals.len) : xstrdup(finding.reason);

    *trusted = signer != NULL;
    signers_free(&signers);
    return answer;
}

static const struct {
    const char *content, *answer;
    bool trusted;
} cases[] = {
    {"a@b " KEY, "a@b", true},
    {"# c\n\n \ta@b,c@d\t" KEY " a comment\r\n", "a@b,c@d", true},
    {"\"a b\" " KEY, "a b", true},
    {"a namespaces=\"git,enclos-run\" " KEY, "a", true},
    {"a NameSpaces=\"enc*\",valid-after=\"20291231Z\",valid-before=\"203001010001Z\" " KEY, "a",
     true},
    {"old valid-before=\"20200101\" " KEY "\nnew " KEY, "new", true},
    {"", "not in FILE", false},
    {"# comment\ra " KEY "\n", "not in FILE", false},
    {"#a " KEY, "not in FILE", false},
    {KEY " user@host", "bare public key", false},
    {"\na namespaces=\"git\" " KEY, "line 2 of FILE has its key, but its namespaces", false},
    {"a namespaces=\"*,!enclos-run\" " KEY, "namespaces", false},
    {"a namespaces=\"[e]nclos-run\" " KEY, "namespaces", false},
    {"a namespaces=\"\" " KEY, "namespaces", false},
    {"a namespaces=\"git\",namespaces=\"*\" " KEY, "twice", false},
    {"a namespaces=enclos-run " KEY, "quotes", false},
    {"a valid-before=\"20291231235959Z\" " KEY, "expired at 2029-12-31T23:59:59Z", false},
    {"a valid-after=\"20300101000001Z\" " KEY, "not valid until", false},
    {"a valid-before=\"20311301\" " KEY, "value", false},
    {"a valid-before=\"19700101Z\" " KEY, "value", false},
    {"a valid-after=\"20300101Z\",valid-before=\"20300101Z\" " KEY, "not later", false},
    {"!a " KEY, "names nobody", false},
    {"a cert-authority " KEY, "cert-authority", false},
    {"a no-such-option " KEY, "option other than", false},
    {"namespaces=\"git\" " KEY, "quote", false},
};

TEST(lines_mean_what_they_mean_to_openssh)
{
    FOR_EACH_IN_ARRAY(row, cases) {
        bool trusted;
        AUTO_FREE char *answer = judge(span_str(row->content), &trusted);

        if (trusted != row->trusted ||
            (trusted ? strcmp(answer, row->answer) != 0 : !strstr(answer, row->answer)))
            fail_msg("'%s' gave '%s'", row->content, answer);
    }
}

TEST(damage_never_lifts_a_restriction)
{
    for (int round = 0; round < 20000; round++) {
        AUTO_BUF struct buf content = {0};
        bool trusted;

        buf_add_str(&content, "namespaces=\"git\",valid-before=\"20200101\"");
        flip_random_bit(&content);
        AUTO_FREE char *line = xformat("a %s " KEY, buf_str(&content));
        AUTO_FREE char *answer = judge(span_str(line), &trusted);

        /* A NUL or a line end makes another line of it. */
        if (trusted && strcspn(buf_str(&content), "\r\n") == content.len)
            fail_msg("'%s' trusts '%s'", line, answer);
    }
}

static bool is_revoked_or_refused(struct span content, struct span key, size_t *listed)
{
    struct revoked revoked = {0};
    AUTO_FREE char *problem = revoked_parse(&revoked, "FILE", content);
    bool answer = problem || revoked_has(&revoked, key, &(struct finding){0});

    *listed = problem ? 0 : revoked.keys.len;
    revoked_free(&revoked);
    return answer;
}

/* Damage inside a key can spell another key, and "#" starts a comment. Nothing else gets by. */
TEST(damage_never_drops_a_revocation_in_silence)
{
    AUTO_BUF struct buf key = {0}, fingerprint = {0};
    size_t listed, refused = 0;

    ssh_add_key_of(&key, (uint8_t[crypto_sign_SECRETKEYBYTES]){0});
    ssh_add_fingerprint(&fingerprint, buf_span(&key));
    const char *const lines[] = {KEY, KEY " laptop", "a namespaces=\"git\" " KEY,
                                 buf_str(&fingerprint)};

    for (int round = 0; round < 20000; round++) {
        AUTO_BUF struct buf text = {0};

        buf_format(&text, "%s\n%s\n", PICK(lines), PICK(lines));
        assert_true(is_revoked_or_refused(buf_span(&text), buf_span(&key), &listed));
        assert_int_equal(listed, 2);
        flip_random_bit(&text);
        assert_true(is_revoked_or_refused(buf_span(&text), buf_span(&key), &listed));
        if (listed && listed != 2 && !span_has(buf_span(&text), '#'))
            fail_msg("'%s' lists %zu", buf_str(&text), listed);
        refused += !listed;
    }
    assert_in_range(refused, 5000, 19000);
}

RUN_TESTS(cmocka_unit_test(damage_never_drops_a_revocation_in_silence),
          cmocka_unit_test(lines_mean_what_they_mean_to_openssh),
          cmocka_unit_test(damage_never_lifts_a_restriction))

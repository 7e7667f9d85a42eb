/* The two lists of keys: allowed_signers and revoked_keys. */
#include "audit/review/review.h"
#include "audit/ssh.h"
#include "audit/sshkey.h"
#include "tests/fuzz/fuzz.h"

#define NOW ((time_t)1800000000) /* in 2027 */

/* The line that a report offers must trust that key and no other, whatever the signer's name. */
static void check_offered_line(const struct signer *signer)
{
    struct signers again = {.path = "f"};
    AUTO_BUF struct buf line = {0};

    ssh_add_signer_line(&line, signer->principals, signer->key);
    REQUIRE(signers_parse(&again, buf_span(&line)) && again.lines.len == 1);
    REQUIRE(signers_find(&again, signer->key, NOW, &(struct finding){0}));
    signers_free(&again);
}

static bool check_key(const struct signers *signers, struct span key)
{
    struct finding finding = {0};
    const struct signer *trusted = signers_find(signers, key, NOW, &finding);

    REQUIRE(finding.verdict == (trusted ? VERDICT_VERIFIED : VERDICT_UNTRUSTED));
    if (!trusted)
        return false;
    REQUIRE(span_equal(trusted->key, key) && sshkey_examine(key) == SSHKEY_USABLE);
    REQUIRE(trusted->principals.len && trusted->valid_after <= NOW);
    REQUIRE(!trusted->valid_before || trusted->valid_before >= NOW);
    check_offered_line(trusted);
    return true;
}

bool fuzz(struct span input)
{
    struct signers signers = {.path = "f"};
    struct revoked revoked = {0};
    AUTO_FREE char *problem = revoked_parse(&revoked, "f", input);
    bool is_text = signers_parse(&signers, input), names_key = !problem && revoked.keys.len;

    REQUIRE(is_text || problem);
    FOR_EACH(signer, &signers.lines) {
        if (!check_key(&signers, signer->key))
            continue;
        names_key = true;
        /* People revoke a key by moving its line from one file to the other. */
        REQUIRE(problem || revoked_has(&revoked, signer->key, &(struct finding){0}));
    }
    signers_free(&signers);
    revoked_free(&revoked);
    return names_key;
}

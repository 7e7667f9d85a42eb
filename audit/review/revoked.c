#include "audit/review/revoked.h"

#include "audit/review/krl.h"
#include "audit/ssh.h"
#include "audit/sshcert.h"
#include "audit/sshkey.h"
#include "common/cleanup.h"
#include "common/text.h"

#define SHORTEST_KEY_TEXT 32
#define WAY_OUT "write one key to a line, as in its .pub file, or its SHA256: fingerprint"

/* This and the functions below return the line's flaw, or NULL. */
static const char *read_fingerprint(struct span base64, struct digest *fingerprint)
{
    AUTO_BUF struct buf padded = {0}, hash = {0};

    buf_add(&padded, base64);
    if (padded.len % 4)
        buf_add_byte(&padded, '=');
    if (!buf_add_unbase64(&hash, buf_span(&padded)) || !digest_parse(buf_span(&hash), fingerprint))
        return "has a damaged fingerprint";
    return NULL;
}

/* A key that is merely unsupported can stay on the list: it signs no log that verifies. */
static const char *read_key(struct span type, struct span base64, struct digest *fingerprint)
{
    AUTO_BUF struct buf key = {0};

    if (!sshkey_from_words(&key, type, base64) ||
        sshkey_examine(buf_span(&key)) == SSHKEY_MALFORMED)
        return "has a damaged key, or one without its type";
    *fingerprint = ssh_fingerprint(buf_span(&key));
    return NULL;
}

/* Comments are searched too: joining files that lack a last line end puts a key into one. */
static const char *parse_line(struct span line, struct digest *fingerprint)
{
    struct span previous = {0}, word;
    const char *flaw = NULL;
    size_t keys = 0;

    for (; !flaw && span_take_word(&line, &word) && word.data[0] != '#'; previous = word) {
        if (span_skip(&word, SPAN_LITERAL("SHA256:")))
            flaw = read_fingerprint(word, fingerprint);
        else if (span_starts(word, SPAN_LITERAL("AAAA")) && word.len >= SHORTEST_KEY_TEXT)
            flaw = read_key(previous, word, fingerprint);
        else if (span_contains(word, SPAN_LITERAL("SHA256:")))
            flaw = "has a fingerprint inside another word";
        else
            continue;
        keys++;
    }
    if (flaw || keys == 1)
        return flaw;
    return keys ? "names more than one key" : "names no key";
}

static char *add_krl(struct revoked *revoked, struct revocation entry, struct span content)
{
    if (krl_look_up(content, SPAN_LITERAL("any key")) == KRL_NOT_UNDERSTOOD)
        return xformat("%s is a damaged KRL, or has a part that this version does not know; make "
                       "it again with 'ssh-keygen -k'",
                       entry.file);
    entry.krl = arena_span(&revoked->memory, content);
    VEC_PUSH(&revoked->keys, entry);
    return NULL;
}

char *revoked_parse(struct revoked *revoked, const char *name, struct span content)
{
    struct revocation entry = {.file = arena_copy(&revoked->memory, name, strlen(name))};
    AUTO_BUF struct buf text = {0};

    if (span_starts(content, SPAN_LITERAL(KRL_MAGIC)))
        return add_krl(revoked, entry, content);
    if (!text_normalise(content, &text))
        return xformat("%s is not text; " WAY_OUT, name);
    for (struct span rest = buf_span(&text), line; span_take_until(&rest, '\n', &line);) {
        entry.line++;
        /* An editor may show what follows it as a line of its own. */
        if (span_has(line, '\r'))
            return xformat("line %zu of %s has a stray carriage return; " WAY_OUT, entry.line,
                           name);
        line = span_trim(line);
        if (!line.len || line.data[0] == '#')
            continue;
        const char *flaw = parse_line(line, &entry.fingerprint);

        if (flaw)
            return xformat("line %zu of %s %s; " WAY_OUT, entry.line, name, flaw);
        VEC_PUSH(&revoked->keys, entry);
    }
    return NULL;
}

static bool lists(const struct revoked *revoked, struct span key, const char *what,
                  struct finding *finding)
{
    struct digest fingerprint = ssh_fingerprint(key);

    FOR_EACH(entry, &revoked->keys) {
        if (entry->krl.len ? krl_look_up(entry->krl, key) == KRL_NOT_LISTED
                           : !digest_equal(&entry->fingerprint, &fingerprint))
            continue;
        AUTO_FREE char *line = entry->line ? xformat("line %zu of ", entry->line) : NULL;

        found(finding, VERDICT_UNTRUSTED, 0,
              "its %s is revoked, by %s%s; ask for a run signed with another key", what, line ?: "",
              entry->file);
        return true;
    }
    return false;
}

bool revoked_has(const struct revoked *revoked, struct span key, struct finding *finding)
{
    struct sshcert cert;

    if (!sshcert_parse(key, &cert))
        return lists(revoked, key, "key", finding);
    return lists(revoked, key, "certificate or key", finding) ||
           lists(revoked, cert.authority, "certificate's authority", finding);
}

void revoked_free(struct revoked *revoked)
{
    free(revoked->keys.at);
    arena_free(&revoked->memory);
}

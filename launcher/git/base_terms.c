#include "launcher/git/base_terms.h"

#include "audit/trust.h"
#include "common/cleanup.h"
#include "common/path.h"
#include "launcher/git/command.h"

#define USUAL_NAMES(place) \
    place "HEAD", place "main", place "master", place "trunk", place "develop"

/* In a fork, requests go to "upstream". */
const char *const usual_bases[] = {USUAL_NAMES("refs/remotes/upstream/"),
                                   USUAL_NAMES("refs/remotes/origin/"), USUAL_NAMES("refs/heads/"),
                                   NULL};

enum {
    COMMIT,
    DIRECTORY,
    SIGNERS,
    REVOCATIONS,
    REQUIREMENTS,
    PARTS
};

static const char *const suffixes[PARTS] = {"^{commit}", ":.enclos", ":" TRUSTED_SIGNERS,
                                            ":" TRUSTED_REVOCATIONS, ":" TRUSTED_REQUIREMENTS};

struct object {
    bool is_there;
    struct span content;
};

/* "ID TYPE SIZE" and the content. A broken link has a size too, and a missing name none. */
static struct object take_object(struct span *answer)
{
    struct object object = {0};
    struct span line, word = {0};
    uint64_t size;
    size_t words = 0;

    if (!span_take_until(answer, '\n', &line))
        return object;
    while (span_take_until(&line, ' ', &word))
        words++;
    if (span_number(word, 10, &size) && span_take(answer, size, &object.content))
        object.is_there = span_skip(answer, SPAN_LITERAL("\n")) && words == 3;
    return object;
}

/* In a tree, a name stands between a space and a NUL. */
static bool lists(struct span tree, const char *name)
{
    AUTO_FREE char *entry = xformat(" %s", name);

    return span_contains(tree, span_at(entry, strlen(entry) + 1));
}

static void parse_terms(struct base_terms *base, const struct object objects[PARTS])
{
    struct terms *terms = &base->terms;
    struct span directory = objects[DIRECTORY].content;

    for (size_t i = SIGNERS; i < PARTS; i++)
        if (!objects[i].is_there && lists(directory, path_name(suffixes[i])))
            base->unfetched = suffixes[i] + 1;
    base->has_signers = objects[SIGNERS].is_there;
    base->problem =
        revoked_parse(&terms->revoked, TRUSTED_REVOCATIONS, objects[REVOCATIONS].content)
            ?: requirements_parse(&terms->requirements, TRUSTED_REQUIREMENTS,
                                  objects[REQUIREMENTS].content);
    if (base->problem)
        *terms = (struct terms){.signers = terms->signers};
    else if (!signers_parse(&terms->signers, objects[SIGNERS].content))
        base->problem = xstrdup(TRUSTED_SIGNERS " is not text");
    else if (!lists(directory, "require.yml") && lists(directory, "require.yaml"))
        base->problem = xstrdup(".enclos/require.yaml is not read; rename it to require.yml");
}

/* In one call, since every run ends with this. If git fails midway, the rest counts as not fetched.
 */
void base_terms_read(struct base_terms *base, const char *work_tree, const char *const revisions[])
{
    AUTO_BUF struct buf names = {0}, answer = {0};
    struct object objects[PARTS];

    *base = (struct base_terms){.terms.signers.path = TRUSTED_SIGNERS};
    for (const char *const *revision = revisions; *revision; revision++)
        FOR_EACH_IN_ARRAY(suffix, suffixes)
            buf_format(&names, "%s%s\n", *revision, *suffix);
    if (git_capture(WORDS("-C", work_tree, "cat-file", "--batch", "--follow-symlinks"),
                    buf_span(&names), &answer) < 0)
        return;
    for (struct span rest = buf_span(&answer); *revisions && !base->revision; revisions++) {
        FOR_EACH_IN_ARRAY(object, objects)
            *object = take_object(&rest);
        if (objects[COMMIT].is_there) {
            base->revision = *revisions;
            parse_terms(base, objects);
        }
    }
}

struct finding base_terms_review(struct base_terms *base, struct review *review,
                                 struct event_callback callback)
{
    struct span key = review->log.signer;
    struct terms trusting = {.signers.lines = {&base->author, 1, 1},
                             .requirements = base->terms.requirements};
    struct finding trust = {0};

    base->author = (struct signer){.key = key};
    review_log(review, &trusting, callback);
    review->revoked = review->log.header && revoked_has(&base->terms.revoked, key, &trust);
    if (review->log.header && !review->revoked && !base->unfetched)
        signers_find(&base->terms.signers, key, time(NULL), &trust);
    return trust;
}

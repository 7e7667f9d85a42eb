#include "launcher/policy/approval.h"

#include <fcntl.h>

#include "audit/digest.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/document.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/policy/load.h"
#include "launcher/policy/parse.h"
#include "launcher/state/space.h"

/* An approval is stored with its hash, because a truncated copy may still parse as a policy. */
#define HASH_SUFFIX ".sha256"

struct approval {
    struct buf text; /* empty if there is none */
    bool is_damaged;
};

static int publish(struct sources sources, const char *suffix, struct span content)
{
    const char *approvals = sources.places->approvals;
    AUTO_FREE char *stem = state_name(sources.workspace), *name = xformat("%s%s", stem, suffix);
    int error = make_directories(approvals);
    AUTO_CLOSE int directory =
        error ? error : or_errno(open(approvals, O_PATH | O_DIRECTORY | O_CLOEXEC));

    return directory < 0 ? directory
                         : publish_file(directory, name, content, PUBLISH_REPLACE | PUBLISH_SYNC);
}

static int publish_hash(struct sources sources, struct span content)
{
    struct digest hash = DIGEST(content);

    return publish(sources, HASH_SUFFIX, span_str(digest_hex(&hash).text));
}

/* Returns whether the file exists. */
static bool read_part(struct sources sources, const char *suffix, struct buf *content)
{
    AUTO_FREE char *name = state_name(sources.workspace);
    AUTO_FREE char *path = xformat("%s/%s%s", sources.places->approvals, name, suffix);
    int error = read_regular_file(path, MAX_DOCUMENT_SIZE, content);

    if (error && error != -ENOENT)
        die("cannot read the approval %s: %s; remove it, and run 'enclos trust'", path,
            strerror(-error));
    return !error;
}

/* Version 0.1.0 kept no hash. Its approvals get one at first use, if that can be written. */
static struct approval read_approval(struct sources sources)
{
    struct approval approval = {0};
    AUTO_BUF struct buf kept = {0};
    bool is_there = read_part(sources, "", &approval.text);
    struct digest hash = DIGEST(buf_span(&approval.text));

    if (read_part(sources, HASH_SUFFIX, &kept))
        approval.is_damaged = !span_is(buf_span(&kept), digest_hex(&hash).text);
    else if (is_there)
        publish_hash(sources, buf_span(&approval.text));
    return approval;
}

void policy_approve_text(struct sources sources, struct span text)
{
    int error = publish_hash(sources, text) ?: publish(sources, "", text);

    if (error)
        die("cannot keep the approval in %s: %s%s", sources.places->approvals, strerror(-error),
            advice_on_space(error));
}

static void refuse_lost_limits(const char *path, const struct buf *approved)
{
    struct policy lost = {0};
    AUTO_FREE char *problem = policy_parse(&lost, path, buf_span(approved));

    if (problem || policy_restricts(&lost))
        die("%s is gone or empty, and the one that you approved restricted runs; restore it, or "
            "run 'enclos trust' to go on without it",
            path);
    policy_free(&lost);
}

void add_approved_policy(struct policy *policy, struct sources sources)
{
    AUTO_FREE char *path = path_join(sources.workspace, WORKSPACE_POLICY);
    struct approval approval = read_approval(sources);
    AUTO_BUF struct buf text = {0}, approved = approval.text;

    read_policy_if_there(path, &text);
    if (approval.is_damaged)
        die("your approval of %s is damaged, and may have restricted runs; see that the file is as it should be, then run 'enclos trust'",
            path);
    if (!text.len) {
        refuse_lost_limits(path, &approved);
        return;
    }
    AUTO_FREE char *problem = load_policy(policy, sources, path, &text);

    if (span_equal(buf_span(&text), buf_span(&approved))) {
        die_of(problem);
        return;
    }
    if (problem)
        note("%s", problem);
    die("%s %s, and a clone or a run could have written it; read it, then run 'enclos trust'", path,
        approved.len ? "has changed since you approved it" : "is not approved yet");
}

void policy_approve(struct policy *policy, struct sources sources)
{
    AUTO_FREE char *path = path_join(sources.workspace, WORKSPACE_POLICY);
    AUTO_BUF struct buf text = {0};

    read_policy_if_there(path, &text);
    if (access(path, F_OK) < 0) {
        struct approval approval = read_approval(sources);
        AUTO_BUF struct buf approved = approval.text;

        if (!approved.len && !approval.is_damaged)
            die("there is no %s to approve; write one first", path);
    }
    die_of(load_policy(policy, sources, path, &text));
    policy_approve_text(sources, buf_span(&text));
}

enum approval_state policy_approval(struct sources sources, struct span text)
{
    struct approval approval = read_approval(sources);
    AUTO_BUF struct buf approved = approval.text;

    if (approval.is_damaged)
        return APPROVAL_OF_OTHER_TEXT;
    if (!approved.len)
        return APPROVAL_NONE;
    return span_equal(text, buf_span(&approved)) ? APPROVAL_CURRENT : APPROVAL_OF_OTHER_TEXT;
}

#include "launcher/policy/approval.h"

#include <fcntl.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/document.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/policy/load.h"
#include "launcher/policy/parse.h"
#include "launcher/state/space.h"

/* No approval reads like that of an empty file. */
static void read_approval(struct sources sources, struct buf *content)
{
    AUTO_FREE char *name = state_name(sources.workspace);
    AUTO_FREE char *path = path_join(sources.places->approvals, name);
    int error = read_regular_file(path, MAX_DOCUMENT_SIZE, content);

    if (error && error != -ENOENT)
        die("cannot read the approval %s: %s; remove it, and run 'enclos trust'", path,
            strerror(-error));
}

static void write_approval(struct sources sources, struct span content)
{
    const char *approvals = sources.places->approvals;
    AUTO_FREE char *name = state_name(sources.workspace);
    int error = make_directories(approvals);
    AUTO_CLOSE int directory =
        error ? error : or_errno(open(approvals, O_PATH | O_DIRECTORY | O_CLOEXEC));

    error = directory < 0 ? directory
                          : publish_file(directory, name, content, PUBLISH_REPLACE | PUBLISH_SYNC);
    if (error)
        die("cannot keep the approval in %s: %s%s", approvals, strerror(-error),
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
    AUTO_BUF struct buf text = {0}, approved = {0};

    read_policy_if_there(path, &text);
    read_approval(sources, &approved);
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
    AUTO_BUF struct buf text = {0}, approved = {0};

    read_policy_if_there(path, &text);
    if (access(path, F_OK) < 0) {
        read_approval(sources, &approved);
        if (!approved.len)
            die("there is no %s to approve; write one first", path);
    }
    die_of(load_policy(policy, sources, path, &text));
    write_approval(sources, buf_span(&text));
}

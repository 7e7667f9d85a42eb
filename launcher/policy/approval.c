#include "launcher/policy/approval.h"

#include <fcntl.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/document.h"
#include "common/file.h"
#include "common/path.h"

void approval_read(const struct places *places, const char *workspace, struct buf *content)
{
    AUTO_FREE char *name = state_name(workspace);
    AUTO_FREE char *path = path_join(places->approvals, name);
    int error = read_regular_file(path, MAX_DOCUMENT_SIZE, content);

    if (error && error != -ENOENT)
        die("cannot read the approval %s: %s; remove it, and run 'enclos trust'", path,
            strerror(-error));
}

void approval_write(const struct places *places, const char *workspace, struct span content)
{
    AUTO_FREE char *name = state_name(workspace);
    int error = make_directories(places->approvals);
    AUTO_CLOSE int directory =
        error ? error : or_errno(open(places->approvals, O_PATH | O_DIRECTORY | O_CLOEXEC));

    error = directory < 0 ? directory
                          : publish_file(directory, name, content, PUBLISH_REPLACE | PUBLISH_SYNC);
    if (error)
        die("cannot keep the approval in %s: %s%s", places->approvals, strerror(-error),
            advice_on_space(error));
}

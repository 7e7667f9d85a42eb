#include "audit/range/content_hash.h"

#include <errno.h>

#include "audit/range/range.h"

void content_add(struct buf *listing, struct span path, const struct version *version)
{
    if (!version->mode || span_starts(path, SPAN_LITERAL(ATTACHED_LOGS)))
        return;
    buf_add_be32(listing, version->mode);
    buf_add_str(listing, version->id.hex);
    buf_add_byte(listing, '\t');
    buf_add(listing, path);
    buf_add_byte(listing, '\0');
}

struct digest content_of_commit(struct repository *repository, const struct git_id *commit)
{
    AUTO_BUF struct buf answer = {0}, listing = {0};
    struct span mode, type, id;
    struct version version;

    repository_check(repository,
                     git_ask(&repository->git,
                             WORDS("ls-tree", "-r", "-z", "--full-tree", commit->hex), &answer),
                     "list the head's files");
    for (struct span rest = buf_span(&answer), line; span_take_until(&rest, '\0', &line);) {
        if (span_take_until(&line, ' ', &mode) && span_take_until(&line, ' ', &type) &&
            span_take_until(&line, '\t', &id) && version_parse(mode, id, &version))
            content_add(&listing, line, &version);
        else
            repository_check(repository, -EBADMSG, "list the head's files");
    }
    return DIGEST(buf_span(&listing));
}

#include "audit/lookalike.h"

#include "audit/format.h"

/* What people hand over in place of a log. */
static const struct {
    const char *start, *what;
} lookalikes[] = {
    {"<", "an HTML page, such as a sign-in page; download the raw file"},
    {"version http", "a Git LFS pointer; run 'git lfs pull'"},
    {"PK\003\004", "a zip archive; unpack it"},
    {"\037\213", "a gzip file; unpack it"},
    {"{", "JSON; give the " LOG_SUFFIX " file itself"},
};

bool explain_wrong_magic(struct finding *finding, struct span start)
{
    struct span rest = start;

    if (!start.len)
        return found(finding, VERDICT_UNREADABLE, 0, "not a log: the file is empty");
    if (span_skip(&rest, SPAN_LITERAL(LOG_NAME)) &&
        (span_starts(rest, SPAN_LITERAL("\n\032")) || span_starts(rest, SPAN_LITERAL("\r\r")) ||
         span_starts(rest, SPAN_LITERAL("\r\n\032\r"))))
        return found(finding, VERDICT_ALTERED, 0,
                     "its line ends were converted; copy it again as a binary file, and put "
                     "'*" LOG_SUFFIX " binary' in .gitattributes");
    span_skip(&start, SPAN_LITERAL("\xef\xbb\xbf"));
    while (start.len && span_has(SPAN_LITERAL(" \t\r\n"), start.data[0]))
        span_skip(&start, span_at(start.data, 1));
    FOR_EACH_IN_ARRAY(other, lookalikes)
        if (span_starts(start, span_str(other->start)))
            return found(finding, VERDICT_UNREADABLE, 0, "not a log: it looks like %s",
                         other->what);
    return found(finding, VERDICT_UNREADABLE, 0, "not a log: it does not start like one");
}

bool explain_oversize(struct finding *finding)
{
    return found(finding, VERDICT_UNREADABLE, 0, "it is larger than the %zu MiB that a log can be",
                 MAX_LOG_SIZE / MIB);
}

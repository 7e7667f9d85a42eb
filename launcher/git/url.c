#include "launcher/git/url.h"

#include <ctype.h>

static struct span before(struct span text, uint8_t end)
{
    struct span head = text;

    return span_take_until(&text, end, &head) ? head : text;
}

/* As in git, a colon before the first slash makes it "HOST:PATH" or "SCHEME://". */
struct span git_url_path(struct span url)
{
    if (span_skip(&url, SPAN_LITERAL("file://")))
        return span_starts(url, SPAN_LITERAL("/")) ? url : SPAN_LITERAL("");
    return span_has(before(url, '/'), ':') ? SPAN_LITERAL("") : url;
}

/* ssh may paste the host and the user into a shell command, its ProxyCommand. */
static bool is_plain_host(struct span host)
{
    for (size_t i = 0; i < host.len; i++)
        if (!isalnum(host.data[i]) && !span_has(SPAN_LITERAL("-._+@:[]"), host.data[i]))
            return false;
    return host.len && host.data[0] != '-' && !span_contains(host, SPAN_LITERAL("@-")) &&
           !span_contains(host, SPAN_LITERAL("[-"));
}

bool git_url_is_plain(struct span url)
{
    for (size_t i = 0; i < url.len; i++)
        if (iscntrl(url.data[i]))
            return false;
    if (span_skip(&url, SPAN_LITERAL("https://")) || span_skip(&url, SPAN_LITERAL("http://")))
        return true;
    /* git looks for a host in brackets anywhere, and decodes escapes in a URL. */
    if (span_has(url, '%') || span_starts(url, SPAN_LITERAL("-")))
        return false;
    if (git_url_path(url).len)
        return !span_has(url, '[');
    if (!span_skip(&url, SPAN_LITERAL("ssh://")) && !span_skip(&url, SPAN_LITERAL("git://"))) {
        if (span_contains(url, SPAN_LITERAL("::")) || span_contains(url, SPAN_LITERAL("://")))
            return false;
        return !span_has(url, '[') && is_plain_host(before(url, ':'));
    }
    struct span host = before(url, '/');

    return is_plain_host(host) && !span_has(span_at(url.data + host.len, url.len - host.len), '[');
}

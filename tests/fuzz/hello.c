/* What a client sends first through a tunnel. */
#include "launcher/net/hello.h"
#include "tests/fuzz/fuzz.h"

static enum hello check(struct span stream, const char *name)
{
    AUTO_BUF struct buf other = {0};
    struct host host, named;

    REQUIRE(host_parse(span_str(name), &host));
    enum hello result = hello_check(stream, &host, &other);

    REQUIRE(result == HELLO_OTHER_NAME || !other.len);
    REQUIRE(!host_parse(buf_span(&other), &named) || !hosts_equal(&named, &host));
    return result;
}

bool fuzz(struct span input)
{
    enum hello whole = check(input, "example.org");
    size_t cuts[] = {1, 2, 5, input.len / 2, input.len - 1};

    /* Otherwise a client could get past the check by pausing at the right byte. */
    FOR_EACH_IN_ARRAY(cut, cuts) {
        enum hello early =
            *cut < input.len ? check(span_at(input.data, *cut), "example.org") : whole;

        REQUIRE(early == HELLO_INCOMPLETE || early == whole);
    }
    if (whole == HELLO_FINE) {
        enum hello elsewhere = check(input, "example.net");

        REQUIRE(elsewhere == HELLO_FINE || elsewhere == HELLO_OTHER_NAME);
    }
    return whole == HELLO_FINE;
}

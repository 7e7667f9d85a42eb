/*
 * Stands in for libFuzzer: gives each file of a directory to the target. The names "good-*" and
 * "bad-*" say what the parser must answer, so a seed cannot quietly stop reaching deep code.
 */
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>

#include "common/dir.h"
#include "common/file.h"
#include "common/path.h"
#include "tests/fuzz/fuzz.h"

static bool is_named(const char *path, const char *prefix)
{
    return span_starts(span_str(path_name(path)), span_str(prefix));
}

static void replay(const char *path)
{
    AUTO_BUF struct buf content = {0};

    fprintf(stderr, "%s\n", path);
    REQUIRE(read_file(AT_FDCWD, path, MIB, &content) == 0);
    /* Of the exact size, so that the sanitizer sees a read past the end. */
    AUTO_FREE uint8_t *exact = xcalloc(content.len ?: 1, 1);

    memcpy(exact, buf_str(&content), content.len);
    if (fuzz(span_at(exact, content.len)))
        REQUIRE(!is_named(path, "bad-"));
    else
        REQUIRE(!is_named(path, "good-"));
}

int main(int argc, char **argv)
{
    AUTO_STRINGS strings paths = {0};
    size_t good = 0;

    REQUIRE(argc == 2 && sodium_init() >= 0);
    REQUIRE(list_with_suffix(argv[1], "", &paths) == 0);
    FOR_EACH(path, &paths) {
        replay(*path);
        good += is_named(*path, "good-");
    }
    REQUIRE(good > 0);
    return 0;
}

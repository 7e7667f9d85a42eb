#include "launcher/git/config_edit.h"
#include "launcher/git/keys.h"
#include "launcher/git/url.h"
#include "tests/unit/unit.h"

TEST(urls_that_name_a_helper_are_not_plain)
{
    static const char *const plain[] = {"https://u:p%40@h/x",
                                        "git@host:a/b.git",
                                        "ssh://git@[::1]:22/x",
                                        "git://h/x",
                                        "../x",
                                        "/a:b",
                                        "file:///x",
                                        "origin",
                                        "."};
    static const char *const others[] = {"ext::sh -c x", "fd::3",         "hg://h/x", "-x",
                                         "ssh://-oX/y",  "ssh://u@-oX/y", "`x`:y",    "ssh://%60/",
                                         "file://h/x",   "file:///%41",   "h:x\ny",   "a@[`x`]/y:z",
                                         "HTTPS://h",    "./x@[y]",       "",         "https::x"};

    FOR_EACH_IN_ARRAY(url, plain)
        assert_true(git_url_is_plain(span_str(*url)));
    FOR_EACH_IN_ARRAY(url, others)
        assert_false(git_url_is_plain(span_str(*url)));
}

TEST(no_ending_makes_a_helper_plain)
{
    static const char *const starts[] = {"ext::", "x://", "-", "ssh://-", "ssh://`", "$(x):"};
    static const char *const pieces[] = {"/", ":", "::", "@", "[", "]", "https://", "a", " ", "."};

    for (int round = 0; round < 20000; round++) {
        AUTO_BUF struct buf url = {0};

        buf_add_str(&url, PICK(starts));
        for (size_t left = random_below(6); left; left--)
            buf_add_str(&url, PICK(pieces));
        assert_false(git_url_is_plain(buf_span(&url)));
    }
}

static const char launch[] = "core.pager\nless\0include.path\nx\0remote.origin.url\nh:x\0"
                             "branch.main.remote\norigin\0branch.main.merge\nrefs/heads/main";

/* Removes some entries, and puts in one, anywhere. */
static void mutate(struct buf *out, struct span listing)
{
    static const char *const names[] = {
        "core.pager",        "include.path",       "remote.origin.url",  "remote.origin.pushurl",
        "remote.new.url",    "branch.main.remote", "branch.main.merge",  "branch.main.pushremote",
        "branch.new.remote", "user.name",          "remote.pushdefault", "submodule.s.update"};
    static const char *const values[] = {"less", "x", "h:x", "origin", "new", "ext::x", "!x"};
    size_t place = random_below(8), count = 0;

    for (struct span entry; span_take_until(&listing, '\0', &entry); count++) {
        if (count == place)
            buf_format(out, "%s\n%s%c", PICK(names), PICK(values), '\0');
        if (random_below(8)) {
            buf_add(out, entry);
            buf_add_byte(out, '\0');
        }
    }
}

static void assert_only(struct span listing, const char *key, const char *value, size_t least)
{
    size_t count = 0;

    for (struct git_entry entry; git_config_next(&listing, &entry);)
        if (span_is(entry.key, key) && ++count)
            assert_span_is(entry.value, value);
    assert_true(count >= least);
}

TEST(no_series_of_allowed_changes_redirects_or_executes)
{
    struct config_owners owners = {0};
    AUTO_BUF struct buf now = {0};
    size_t allowed = 0;

    buf_add(&now, SPAN_OF(launch));
    for (int round = 0; round < 20000; round++) {
        AUTO_BUF struct buf next = {0};

        mutate(&next, buf_span(&now));
        AUTO_DIFF struct config_diff diff = config_diff_of(buf_span(&now), buf_span(&next));

        config_owners_learn(&owners, buf_span(&now));
        if (config_edit_refusal(&owners, &diff, "/p/.git/config").reason)
            continue;
        allowed++;
        config_owners_credit_run(&owners, &diff);
        buf_truncate(&now, 0);
        buf_add(&now, buf_span(&next));
        assert_only(buf_span(&now), "core.pager", "less", 1);
        assert_only(buf_span(&now), "include.path", "x", 1);
        assert_only(buf_span(&now), "remote.origin.url", "h:x", 1);
        assert_only(buf_span(&now), "branch.main.remote", "origin", 0);
        assert_false(span_contains(buf_span(&now), SPAN_LITERAL("push")));
        assert_false(span_contains(buf_span(&now), SPAN_LITERAL("url\next::")));
        assert_false(span_contains(buf_span(&now), SPAN_LITERAL("update")));
    }
    assert_true(allowed > 1000);
    config_owners_free(&owners);
}

RUN_TESTS(cmocka_unit_test(urls_that_name_a_helper_are_not_plain),
          cmocka_unit_test(no_ending_makes_a_helper_plain),
          cmocka_unit_test(no_series_of_allowed_changes_redirects_or_executes))

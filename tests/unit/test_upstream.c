#include "launcher/net/upstream.h"
#include "tests/unit/unit.h"

/* "" if the connection is direct, and "error" if the variable is refused. */
static void assert_route(const char *url, const char *exceptions, const char *target,
                         const char *expected)
{
    static const char *const others[] = {"https_proxy", "http_proxy", "HTTP_PROXY",
                                         "all_proxy",   "ALL_PROXY",  "NO_PROXY"};
    struct upstreams upstreams;
    struct endpoint endpoint;

    FOR_EACH_IN_ARRAY(name, others)
        unsetenv(*name);
    assert_false(setenv("HTTPS_PROXY", url, 1) || setenv("no_proxy", exceptions, 1));
    assert_true(endpoint_parse(span_str(target), HTTPS_PORT, &endpoint));
    AUTO_FREE char *problem = upstreams_read(&upstreams);
    const struct upstream *upstream = problem ? NULL : upstream_for(&upstreams, &endpoint, true);
    struct endpoint_text route = {""};

    if (upstream)
        route = endpoint_text(&upstream->endpoint);
    assert_string_equal(problem ? "error" : route.text, expected);
    assert_null(upstream_for(&upstreams, &endpoint, false));
    upstreams_free(&upstreams);
}

TEST(a_proxy_is_read_as_people_write_it)
{
    static const char *const rows[][2] = {
        {"", ""},
        {"p:3128", "p:3128"},
        {"HTTP://P:3128/", "p:3128"},
        {"http://p", "p:80"},
        {"http://me:a@b/c@[::1]:8080", "[::1]:8080"},
        {"https://p:3128", "error"},
        {"socks5h://p:1080", "error"},
        {"http://", "error"},
    };

    FOR_EACH_IN_ARRAY(row, rows)
        assert_route((*row)[0], "", "a.test", (*row)[1]);
}

TEST(exceptions_go_direct)
{
    static const char *const rows[][3] = {
        {"*", "a.test", ""},
        {"x, a.test", "a.test", ""},
        {"test", "a.test", ""},
        {"*.test", "a.test", ""},
        {"est", "a.test", "p:80"},
        {"a.test:80", "a.test", "p:80"},
        {"10.0.0.0/8", "10.1.1.1", ""},
        {"10.0.0.0/8,10.0.0.0/99", "11.0.0.0", "p:80"},
        {"fd00::/8", "fd12::1", ""},
        {"", "localhost:81", ""},
    };

    FOR_EACH_IN_ARRAY(row, rows)
        assert_route("p", (*row)[0], (*row)[1], (*row)[2]);
}

RUN_TESTS(cmocka_unit_test(a_proxy_is_read_as_people_write_it),
          cmocka_unit_test(exceptions_go_direct))

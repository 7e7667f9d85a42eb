/* require.yml, and what its patterns match. */
#include "audit/review/compliance.h"
#include "tests/fuzz/fuzz.h"

/* A forbidden target must fail the check if it is spelled just as the pattern is. */
static void check_forbidden(const struct requirements *requirements, const char *pattern)
{
    Enclog__Header header = {.home = str_field("/home/u"), .workspace = str_field("/w")};
    AUTO_FREE char *target =
        pattern[0] == '~' ? xformat("/home/u%s", pattern + 1) : xstrdup(pattern);
    Enclog__Deny deny = {.op = ENCLOG__DENY__OP__READ};
    Enclog__Event body = {.kind_case = ENCLOG__EVENT__KIND_DENY, .deny = &deny};
    Enclog__Text text = {.target = str_field(target)};
    failures failed = {0};

    check_record(&failed, requirements, &header, &(struct event){1, .body = &body, .text = &text});
    REQUIRE(failed.len == 1);
    free(failed.at);
}

static void check_accepted(const struct requirements *requirements)
{
    REQUIRE(requirements->limits_hosts || !requirements->hosts.len);
    REQUIRE(requirements->limits_pins || !requirements->roots.len);
    FOR_EACH(pattern, &requirements->exempt)
        REQUIRE(**pattern && is_exempt(requirements, span_str(*pattern)));
    FOR_EACH(pattern, &requirements->forbidden)
        check_forbidden(requirements, *pattern);
}

bool fuzz(struct span input)
{
    struct requirements requirements;
    AUTO_FREE char *problem = requirements_parse(&requirements, "f", input);

    if (problem)
        require_line_number(problem, input);
    else
        check_accepted(&requirements);
    requirements_free(&requirements);
    return !problem;
}

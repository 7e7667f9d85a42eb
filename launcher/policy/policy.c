#include "launcher/policy/policy.h"

#include <sys/stat.h>

static const char *const program_directories[] = {
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32",
};

static const struct {
    Enclog__Access access;
    const char *path;
} system_places[] = {
    {ENCLOG__ACCESS__READ, "/etc"},          {ENCLOG__ACCESS__READ, "/proc"},
    {ENCLOG__ACCESS__READ, "/sys"},          {ENCLOG__ACCESS__STREAM, "/dev/null"},
    {ENCLOG__ACCESS__STREAM, "/dev/zero"},   {ENCLOG__ACCESS__STREAM, "/dev/full"},
    {ENCLOG__ACCESS__STREAM, "/dev/random"}, {ENCLOG__ACCESS__STREAM, "/dev/urandom"},
    {ENCLOG__ACCESS__STREAM, "/dev/tty"},
};

void policy_grant(struct policy *policy, Enclog__Access access, const char *path,
                  const char *origin)
{
    VEC_PUSH(&policy->grants, (struct grant){access, path, origin});
}

void policy_add_default_pins(struct policy *policy)
{
    struct stat st;

    /* On most systems all but /usr are links into it. */
    FOR_EACH_IN_ARRAY(directory, program_directories)
        if (lstat(*directory, &st) == 0 && S_ISDIR(st.st_mode))
            policy_grant(policy, ENCLOG__ACCESS__PIN, *directory, ORIGIN_DEFAULT);
}

void policy_add_defaults(struct policy *policy)
{
    struct stat st;

    policy_add_default_pins(policy);
    FOR_EACH_IN_ARRAY(place, system_places)
        if (stat(place->path, &st) == 0)
            policy_grant(policy, place->access, place->path, ORIGIN_DEFAULT);
}

#include "launcher/policy/secret_files.h"

#include <fcntl.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/path.h"

/* A "*" can stand at either end of a name. */
static const struct kind {
    struct span name;
    const char *word; /* that the file must have, or NULL */
} kinds[] = {
#define KIND(name, word) \
    { \
        {(const uint8_t *)(name), sizeof(name) - 1}, word \
    }
    KIND(".env", NULL),
    KIND(".env.*", NULL),
    KIND("*.env", NULL),
    KIND(".envrc", "export "),
    KIND(".dev.vars", NULL),
    KIND("*.pem", "PRIVATE KEY"),
    KIND("*.key", NULL),
    KIND("*.p8", "PRIVATE KEY"),
    KIND("*.p12", NULL),
    KIND("*.pfx", NULL),
    KIND("*.jks", NULL),
    KIND("*.kdbx", NULL),
    KIND("id_rsa*", "PRIVATE KEY"),
    KIND("id_ecdsa*", "PRIVATE KEY"),
    KIND("id_ed25519*", "PRIVATE KEY"),
    KIND(".netrc", "password"),
    KIND(".npmrc", "_auth"),
    KIND(".pypirc", "password"),
    KIND(".pgpass", NULL),
    KIND(".git-credentials", NULL),
    KIND(".vault-token", NULL),
    KIND("credentials", NULL),
    KIND("credentials.json", NULL),
    KIND("credentials.toml", NULL),
    KIND("client_secret*", "\"client_secret\""),
    KIND("service-account*", "PRIVATE KEY"),
    KIND("secrets.json", NULL),
    KIND("secrets.toml", NULL),
    KIND("secrets.yaml", NULL),
    KIND("secrets.yml", NULL),
    KIND("*.tfvars", NULL),
    KIND("*.tfstate", NULL),
};

static bool fits(struct span pattern, struct span name)
{
    if (pattern.data[0] == '*')
        return name.data[name.len - 1] == pattern.data[pattern.len - 1] &&
               span_ends(name, span_at(pattern.data + 1, pattern.len - 1));
    if (name.data[0] != pattern.data[0])
        return false;
    if (pattern.data[pattern.len - 1] == '*')
        return span_starts(name, span_head(pattern, pattern.len - 1));
    return span_equal(name, pattern);
}

/* As in .env.example, .env.local.sample and example.env. */
static bool is_template(struct span name)
{
    static const char *const marks[] = {"example", "examples", "sample",  "template", "tmpl",
                                        "tpl",     "dist",     "default", "defaults", "schema"};

    for (struct span part; span_take_until(&name, '.', &part);)
        FOR_EACH_IN_ARRAY(mark, marks)
            if (span_is_nocase(part, *mark))
                return true;
    return false;
}

/* A key may well be called example.org.key. */
static bool has_templates(const struct kind *kind)
{
    return span_contains(kind->name, SPAN_LITERAL(".env")) || span_is(kind->name, "*.tfvars");
}

static const struct kind *kind_of(const char *path)
{
    struct span name = span_str(path_name(path));

    FOR_EACH_IN_ARRAY(kind, kinds)
        if (name.len && fits(kind->name, name))
            return has_templates(kind) && is_template(name) ? NULL : kind;
    return NULL;
}

bool has_secret_name(const char *path)
{
    return kind_of(path);
}

bool holds_secret(const char *path, int fd)
{
    const struct kind *kind = kind_of(path);
    struct stat st;

    if (!kind || fstat(fd, &st) < 0 || !S_ISREG(st.st_mode))
        return false;
    AUTO_CLOSE int file = reopen(fd, O_RDONLY | O_NONBLOCK);
    AUTO_FREE char *sample = xcalloc(SECRET_SAMPLE_KIB, KIB);
    ssize_t len = file < 0 ? 0 : read(file, sample, SECRET_SAMPLE_KIB * KIB);

    return len > 0 &&
           (!kind->word || span_contains(span_at(sample, (size_t)len), span_str(kind->word)));
}

bool holds_no_secrets(const char *name)
{
    static const char *const names[] = {"node_modules",     "site-packages", "dist-packages",
                                        "bower_components", "vendor",        ".git"};

    FOR_EACH_IN_ARRAY(known, names)
        if (strcmp(name, *known) == 0)
            return true;
    return false;
}

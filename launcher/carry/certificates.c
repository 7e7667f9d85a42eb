#include "launcher/carry/certificates.h"

#include <ctype.h>
#include <fcntl.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/policy/decide.h"
#include "launcher/policy/environment.h"

#define COPIES ".certificates"

const struct certificate_variable certificate_variables[] = {
    {"AWS_CA_BUNDLE", RARE_BUNDLE},
    {"BUNDLE_SSL_CA_CERT", RARE_BUNDLE},
    {"CARGO_HTTP_CAINFO", RARE_BUNDLE},
    {"CODEX_CA_CERTIFICATE", USUAL_BUNDLE},
    {"CONDA_SSL_VERIFY", RARE_BUNDLE},
    {"CURL_CA_BUNDLE", RARE_BUNDLE},
    {"DENO_CERT", RARE_BUNDLE},
    {"GIT_SSL_CAINFO", RARE_BUNDLE},
    {"GIT_SSL_CAPATH", CERTIFICATE_DIRECTORY},
    {"NIX_SSL_CERT_FILE", RARE_BUNDLE},
    {"NODE_EXTRA_CA_CERTS", USUAL_BUNDLE},
    {"NPM_CONFIG_CAFILE", RARE_BUNDLE},
    {"PIP_CERT", RARE_BUNDLE},
    {"REQUESTS_CA_BUNDLE", USUAL_BUNDLE},
    {"SSL_CERT_DIR", CERTIFICATE_DIRECTORY},
    {"SSL_CERT_FILE", USUAL_BUNDLE},
    {"YARN_HTTPS_CA_FILE_PATH", RARE_BUNDLE},
    {"GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", RARE_BUNDLE},
    {"npm_config_cafile", RARE_BUNDLE},
    {0},
};

struct copier {
    const struct policy *policy;
    const struct rules *rules;
    const char *temporary;
    strings *environment;
    strings copied; /* a copy is named by its original's place here */
};

static bool is_base64(struct span line)
{
    for (size_t i = 0; i < line.len; i++)
        if (!isalnum(line.data[i]) && !span_has(SPAN_LITERAL("+/="), line.data[i]))
            return false;
    return true;
}

static bool is_boundary(struct span line, const char *start)
{
    if (!span_skip(&line, span_str(start)))
        return false;
    span_skip(&line, SPAN_LITERAL("TRUSTED "));
    return span_is(line, "CERTIFICATE-----");
}

void pem_add_certificates(struct buf *out, struct span pem)
{
    size_t whole = out->len; /* what follows is a certificate that has not ended yet */

    for (struct span line; span_take_until(&pem, '\n', &line);) {
        line = span_trim(span_head(line, line.len - span_ends(line, SPAN_LITERAL("\r"))));
        bool is_inside = out->len > whole, ends = is_inside && is_boundary(line, "-----END ");
        bool continues = ends || (is_inside && is_base64(line));

        if (is_inside && !continues)
            buf_truncate(out, whole);
        if (continues || is_boundary(line, "-----BEGIN ")) {
            buf_add(out, line);
            buf_add_byte(out, '\n');
        }
        if (ends)
            whole = out->len;
    }
    if (out->len > whole)
        buf_truncate(out, whole);
}

/* -ENODATA if it has no certificate. */
static int copy_bundle(const char *from, const char *to)
{
    AUTO_BUF struct buf pem = {0}, certificates = {0};
    int error = read_regular_file(from, MAX_BUNDLE_SIZE, &pem);

    if (error)
        return error;
    pem_add_certificates(&certificates, buf_span(&pem));
    if (!certificates.len)
        return -ENODATA;
    AUTO_CLOSE int fd = or_errno(open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));

    return fd < 0 ? fd : write_all(fd, buf_span(&certificates));
}

/* The names stay, since OpenSSL finds a certificate by the hash in its name. */
static int copy_directory(const char *from, const char *to)
{
    AUTO_STRINGS strings names = {0};
    int error = list_directory(AT_FDCWD, from, &names) ?: make_directories(to);

    if (error || names.len > MAX_BUNDLES)
        return error ?: -EFBIG;
    FOR_EACH(name, &names) {
        AUTO_FREE char *original = path_join(from, *name), *copy = path_join(to, *name);

        copy_bundle(original, copy);
    }
    return 0;
}

static void warn(const char *origin, const char *path, int error)
{
    const char *cause = error == -ENODATA ? "it has no certificate in PEM form"
                        : error == -EFBIG ? "it is too large"
                                          : strerror(-error);

    note("warning: %s: the run does not get the certificates in %s: %s", origin, path, cause);
}

/* The path that the run can read, or NULL. */
static char *readable_path(struct copier *copier, const char *path, const char *origin)
{
    AUTO_FREE char *canonical = realpath(path, NULL);
    size_t number = 0;
    struct stat st;

    if (!canonical || stat(canonical, &st) < 0)
        return NULL; /* It does not work outside either. */
    if (rights_at(copier->rules, span_str(canonical)) & FS_READ_FILE)
        return xstrdup(path[0] == '/' ? path : canonical);
    if (path[0] != '/' || crosses_writable_link(copier->rules, path)) {
        note("warning: %s: a run could have made %s lead elsewhere, so it is not copied; name the "
             "file itself, by its absolute path",
             origin, path);
        return NULL;
    }
    if (!copier->temporary) {
        note("warning: %s: a run without a TMPDIR gets no copy of the certificates in %s", origin,
             path);
        return NULL;
    }
    while (number < copier->copied.len && strcmp(copier->copied.at[number], canonical) != 0)
        number++;
    AUTO_FREE char *copies = path_join(copier->temporary, COPIES);
    AUTO_FREE char *copy = xformat("%s/%zu%s", copies, number, S_ISDIR(st.st_mode) ? "" : ".pem");

    if (number < copier->copied.len)
        return xstrdup(copy);
    int error = make_directories(copies)
                    ?: (S_ISDIR(st.st_mode) ? copy_directory : copy_bundle)(canonical, copy);

    if (error) {
        warn(origin, path, error);
        return NULL;
    }
    VEC_PUSH(&copier->copied, xstrdup(canonical));
    return xstrdup(copy);
}

static bool is_decided_by_policy(const struct policy *policy, const char *name)
{
    AUTO_FREE char *assignment = xformat("%s=", name);

    FOR_EACH(setting, &policy->list)
        if (setting->key == KEY_ENV && span_starts(span_str(setting->value), span_str(assignment)))
            return true;
    return !policy_has(policy, PART_VARIABLES) && !policy_find(policy, KEY_ENV, span_str(name));
}

static void carry(struct copier *copier, const char *name, const char *value, const char *origin)
{
    uint8_t separator = strcmp(name, "SSL_CERT_DIR") == 0 ? ':' : '\0';
    AUTO_BUF struct buf paths = {0};

    if (!value || is_decided_by_policy(copier->policy, name))
        return;
    for (struct span rest = span_str(value), one; span_take_until(&rest, separator, &one);) {
        AUTO_FREE char *path = xmemdup(one.data, one.len);
        AUTO_FREE char *readable = readable_path(copier, path, origin);

        if (readable)
            buf_format(&paths, "%s%s", paths.len ? ":" : "", readable);
    }
    if (paths.len)
        environment_set(copier->environment, name, buf_str(&paths));
}

void carry_certificates(const struct toolchains *carried, const struct policy *policy,
                        const struct rules *rules, const char *temporary, strings *environment)
{
    struct copier copier = {policy, rules, temporary, .environment = environment};

    FOR_EACH(setting, &carried->certificates)
        if (!getenv(setting->name))
            carry(&copier, setting->name, setting->value, setting->origin);
    for (const struct certificate_variable *known = certificate_variables; known->name; known++)
        carry(&copier, known->name, getenv(known->name), known->name);
    strings_free(&copier.copied);
}

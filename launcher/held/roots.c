#include "launcher/held/roots.h"

#include <fcntl.h>
#include <openssl/x509.h>

#include "common/cleanup.h"
#include "common/dir.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/carry/certificates.h"
#include "launcher/held/authority.h"
#include "launcher/policy/environment.h"
#include "launcher/state/space.h"

#define BUNDLES ".enclos-authority"
#define NODE_VARIABLE "NODE_EXTRA_CA_CERTS" /* It adds to the roots; the others replace them. */

static void add_file(struct buf *out, const char *path)
{
    AUTO_BUF struct buf pem = {0};

    if (path && !read_regular_file(path, MAX_BUNDLE_SIZE, &pem))
        pem_add_certificates(out, buf_span(&pem));
}

/* As OpenSSL does, this takes only the files that are named by a hash, such as 5ad8a5d6.0. */
static void add_directories(struct buf *out, const char *list)
{
    for (struct span rest = span_str(list ?: ""), one; span_take_until(&rest, ':', &one);) {
        AUTO_FREE char *directory = xmemdup(one.data, one.len);
        AUTO_STRINGS strings names = {0};

        if (list_directory(AT_FDCWD, directory, &names) || names.len > MAX_BUNDLES)
            continue;
        FOR_EACH(name, &names) {
            AUTO_FREE char *path = path_join(directory, *name);

            if (strspn(*name, "0123456789abcdef") == 8 && (*name)[8] == '.')
                add_file(out, path);
        }
    }
}

/* Each variable replaces one of two places that both have the system's roots. */
static void add_roots(struct buf *out)
{
    const char *file = getenv("SSL_CERT_FILE"), *directories = getenv("SSL_CERT_DIR");

    if (!file || !directories) {
        AUTO_FREE char *bundle = path_join(X509_get_default_cert_dir(), "ca-certificates.crt");

        add_file(out, access(bundle, R_OK) == 0 ? bundle : X509_get_default_cert_file());
        if (!out->len)
            add_directories(out, X509_get_default_cert_dir());
    }
    add_file(out, file);
    add_directories(out, directories);
}

static char *write_bundle(const char *directory, const char *name, const struct held *held,
                          struct span others)
{
    char *path = xformat("%s/%s.pem", directory, name);
    AUTO_CLOSE int fd = or_errno(open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    AUTO_BUF struct buf own = {0};

    pem_add_certificates(&own, buf_span(&held->authority));
    int error = fd < 0 ? fd : write_all(fd, buf_span(&own)) ?: write_all(fd, others);

    if (error)
        fail_launch_on_write(path, error);
    return path;
}

/* With GnuTLS, git reads no SSL_CERT_FILE. Other hosts keep the project's own setting. */
static void tell_git(const struct held *held, const char *bundle, strings *environment)
{
    endpoints hosts = held_inspected(held);

    FOR_EACH(host, &hosts) {
        AUTO_FREE char *key = xformat("http.https://%s.sslcainfo", endpoint_text(host).text);

        environment_add_git_setting(environment, key, bundle);
    }
    free(hosts.at);
}

void roots_prepare(struct held *held, const char *directory, strings *environment)
{
    AUTO_FREE char *bundles = path_join(directory, BUNDLES);
    int error = make_directories(bundles);

    if (error)
        fail_launch_on_write(bundles, error);
    authority_make(&held->authority);
    add_roots(&held->roots);
    AUTO_FREE char *usual = write_bundle(bundles, "roots", held, buf_span(&held->roots));

    for (const struct certificate_variable *variable = certificate_variables; variable->name;
         variable++) {
        const char *value = environment_get(environment, variable->name);
        bool is_own = value || strcmp(variable->name, NODE_VARIABLE) == 0;
        AUTO_BUF struct buf own = {0};

        if (variable->kind == CERTIFICATE_DIRECTORY || (!value && variable->kind != USUAL_BUNDLE))
            continue;
        add_file(&own, value);
        AUTO_FREE char *path =
            is_own ? write_bundle(bundles, variable->name, held, buf_span(&own)) : NULL;

        environment_set(environment, variable->name, path ?: usual);
    }
    /* With that variable set, curl does not look at SSL_CERT_FILE. */
    if (environment_get(environment, "SSL_CERT_DIR") &&
        !environment_get(environment, "CURL_CA_BUNDLE"))
        environment_set(environment, "CURL_CA_BUNDLE", usual);
    tell_git(held, usual, environment);
    /* Behind a company's gateway, agents are often told of its authority in no other way. */
    add_file(&held->roots, getenv(NODE_VARIABLE));
    add_file(&held->roots, getenv("CODEX_CA_CERTIFICATE"));
}

#include "launcher/net/tls.h"

#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <pthread.h>

#include "common/diag.h"
#include "common/thread.h"
#include "launcher/held/authority.h"

static const uint8_t only_protocol[] = "\x08http/1.1";

struct issued {
    struct host host;
    X509 *certificate;
};

struct tls {
    SSL_CTX *for_clients, *for_servers;
    struct authority authority;
    EVP_PKEY *key;
    pthread_mutex_t lock; /* for the rest */
    struct span unread_roots;
    VEC(struct issued) issued;
};

static int choose_protocol(SSL *connection, const uint8_t **chosen, uint8_t *len,
                           const uint8_t *offered, unsigned offered_len, void *context)
{
    (void)connection;
    (void)context;
    return offered_len && SSL_select_next_proto((uint8_t **)chosen, len, only_protocol,
                                                sizeof(only_protocol) - 1, offered,
                                                offered_len) == OPENSSL_NPN_NEGOTIATED
               ? SSL_TLSEXT_ERR_OK
               : SSL_TLSEXT_ERR_ALERT_FATAL;
}

static SSL_CTX *new_context(const SSL_METHOD *role)
{
    SSL_CTX *context = SSL_CTX_new(role);

    if (!context || !SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION))
        die("cannot start libssl; check OPENSSL_CONF and openssl.cnf");
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    return context;
}

struct tls *tls_new(const struct held *held)
{
    struct tls *tls = xcalloc(1, sizeof(*tls));

    *tls = (struct tls){new_context(TLS_server_method()),
                        new_context(TLS_client_method()),
                        authority_load(buf_span(&held->authority)),
                        new_server_key(),
                        PTHREAD_MUTEX_INITIALIZER,
                        .unread_roots = buf_span(&held->roots)};
    /* It resumes nothing, but acknowledges the handshake, for which a client may wait 40 ms. */
    SSL_CTX_set_num_tickets(tls->for_clients, 1);
    SSL_CTX_set_alpn_select_cb(tls->for_clients, choose_protocol, NULL);
    SSL_CTX_set_verify(tls->for_servers, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_alpn_protos(tls->for_servers, only_protocol, sizeof(only_protocol) - 1);
    return tls;
}

/* A certificate that cannot be read is passed over, as other clients do. */
static void *read_roots(void *context)
{
    struct tls *tls = context;

    pthread_mutex_lock(&tls->lock);
    BIO *pem = tls->unread_roots.len
                   ? BIO_new_mem_buf(tls->unread_roots.data, (int)tls->unread_roots.len)
                   : NULL;

    while (pem && !BIO_eof(pem)) {
        X509 *root = PEM_read_bio_X509_AUX(pem, NULL, NULL, NULL);

        if (root)
            X509_STORE_add_cert(SSL_CTX_get_cert_store(tls->for_servers), root);
        X509_free(root);
    }
    BIO_free(pem);
    tls->unread_roots.len = 0;
    pthread_mutex_unlock(&tls->lock);
    return NULL;
}

void tls_warm_up(struct tls *tls)
{
    if (start_detached(read_roots, tls))
        read_roots(tls);
}

static X509 *certificate_for(struct tls *tls, const struct host *host)
{
    FOR_EACH(known, &tls->issued)
        if (hosts_equal(&known->host, host))
            return known->certificate;
    X509 *certificate = authority_issue(&tls->authority, tls->key, host);

    if (certificate)
        VEC_PUSH(&tls->issued, (struct issued){*host, certificate});
    return certificate;
}

static SSL *kept_if(bool is_good, SSL *connection)
{
    if (!is_good)
        SSL_free(connection);
    return is_good ? connection : NULL;
}

SSL *tls_for_client(struct tls *tls, const struct host *host)
{
    SSL *connection = SSL_new(tls->for_clients);

    pthread_mutex_lock(&tls->lock);
    X509 *certificate = certificate_for(tls, host);

    pthread_mutex_unlock(&tls->lock);
    if (!connection)
        return NULL;
    SSL_set_accept_state(connection);
    return kept_if(certificate && SSL_use_cert_and_key(connection, certificate, tls->key, NULL, 1),
                   connection);
}

SSL *tls_for_server(struct tls *tls, const struct host *host)
{
    read_roots(tls);
    SSL *connection = SSL_new(tls->for_servers);

    if (!connection)
        return NULL;
    SSL_set_connect_state(connection);
    SSL_set_hostflags(connection, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    if (host->is_address)
        return kept_if(X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(connection), host->text),
                       connection);
    return kept_if(SSL_set1_host(connection, host->text) &&
                       SSL_set_tlsext_host_name(connection, host->text),
                   connection);
}

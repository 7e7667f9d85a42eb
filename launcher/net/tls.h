/* The proxy's two ends of TLS. Thread-safe. */
#pragma once

#include <openssl/types.h>

#include "launcher/held/held.h"

struct tls;

/* Before the proxy confines itself. Ends the program on failure. */
struct tls *tls_new(const struct held *held);
/* Starts to parse the roots, which takes longer than a launch, so that no request waits for it. */
void tls_warm_up(struct tls *tls);

/* These two return NULL on failure. */
SSL *tls_for_client(struct tls *tls, const struct host *host);
/* Its handshake fails unless the server's certificate is good for the host. */
SSL *tls_for_server(struct tls *tls, const struct host *host);

/*
 * TLS 1.3 between a relay and a daemon. Both prove that they have the pre-shared key, and an
 * ephemeral exchange keeps recorded traffic secret even from a later thief of that key.
 */
#pragma once

#include <openssl/ssl.h>

#include "source/link/link.h"

enum tls_side {
	TLS_DAEMON,
	TLS_RELAY
};

/* Makes a new key, of mode 0600, unless the file exists. */
MUST_CHECK bool tls_provide_key(const char *path, bool *created, GError **error);

MUST_CHECK SSL_CTX *tls_create_context(const char *key_path, enum tls_side side, GError **error);

/* Takes a connected socket over. The handshake is still to be done. */
struct link *tls_create_link(SSL_CTX *context, int fd);

/* Goes as far as it can without waiting: 0 when done, POLLIN or POLLOUT to wait for, or -1. */
MUST_CHECK int tls_shake_hands(struct link *link, GError **error);

/* Whether the peer's first message was made with the key. It may yet be a replay. */
bool tls_peer_showed_key(const struct link *link);

#include "source/link/tls.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	KEY_SIZE = SHA256_DIGEST_LENGTH,
	/* A recorded handshake lets anyone test guesses, so a password will not do. */
	MIN_KEY_TEXT = 32,
	MAX_KEY_TEXT = 4096,
	MAX_UNSENT = 512 << 10,
	KEEPALIVE_S = 10,
	READ_BUFFER = 256 << 10,
};

#define KEY_IDENTITY "heapcensus"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct tls_link {
	struct link link;
	SSL *ssl;
};

bool tls_provide_key(const char *path, bool *created, GError **error)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	*created = fd >= 0;
	if (fd < 0)
		return errno == EEXIST || error_set_errno(error, "cannot create the key %s", path);
	uint8_t random[KEY_SIZE];
	bool written = RAND_priv_bytes(random, sizeof(random)) == 1;
	g_autoptr(GString) text = g_string_new(NULL);
	for (size_t i = 0; i < sizeof(random); i++)
		g_string_append_printf(text, "%02x", random[i]);
	g_string_append_c(text, '\n');
	written =
		written && write(fd, text->str, text->len) == (ssize_t)text->len && fsync(fd) == 0;
	if (!written) {
		error_set_errno(error, "cannot write the key %s", path);
		unlink(path);
	}
	close(fd);
	return written;
}

/* The key is a digest of the file's text, less what copying and pasting may add around it. */
static bool read_key(const char *path, uint8_t key[KEY_SIZE], GError **error)
{
	char text[MAX_KEY_TEXT + 1] = "";
	struct stat status;
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd >= 0 && fstat(fd, &status) == 0 ? read(fd, text, MAX_KEY_TEXT) : -1;
	int failure = errno;
	if (fd >= 0)
		close(fd);
	if (size < 0)
		return error_set(error, ERROR_FAILED,
				 "cannot read the key %s: %s; copy the file that the relay made",
				 path, g_strerror(failure));
	if (status.st_mode & S_IROTH)
		return error_set(error, ERROR_FAILED,
				 "every user may read the key %s; run chmod 600 on it", path);
	bool is_text = strlen(text) == (size_t)size && size < MAX_KEY_TEXT;
	const char *secret = g_strstrip(
		text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0));
	if (!is_text || strlen(secret) < MIN_KEY_TEXT)
		return error_set(
			error, ERROR_FAILED,
			"%s is not a key, which is %d or more random ASCII characters; use "
			"the file that relay makes when its --psk-file does not exist",
			path, MIN_KEY_TEXT);
	SHA256((const uint8_t *)secret, strlen(secret), key);
	OPENSSL_cleanse(text, sizeof(text));
	return true;
}

static void free_key(void *context G_GNUC_UNUSED, void *key, CRYPTO_EX_DATA *data G_GNUC_UNUSED,
		     int index G_GNUC_UNUSED, long number G_GNUC_UNUSED, void *extra G_GNUC_UNUSED)
{
	OPENSSL_clear_free(key, KEY_SIZE);
}

static int key_index(void)
{
	static int index = -1;
	if (index < 0)
		index = SSL_CTX_get_ex_new_index(0, NULL, NULL, NULL, free_key);
	return index;
}

static unsigned give_key(SSL *ssl, const char *identity, uint8_t *key, unsigned room)
{
	if (room < KEY_SIZE || g_strcmp0(identity, KEY_IDENTITY) != 0)
		return 0;
	memcpy(key, SSL_CTX_get_ex_data(SSL_get_SSL_CTX(ssl), key_index()), KEY_SIZE);
	return KEY_SIZE;
}

static unsigned offer_key(SSL *ssl, const char *hint G_GNUC_UNUSED, char *identity,
			  unsigned identity_room, uint8_t *key, unsigned room)
{
	g_strlcpy(identity, KEY_IDENTITY, identity_room);
	return give_key(ssl, identity, key, room);
}

SSL_CTX *tls_create_context(const char *key_path, enum tls_side side, GError **error)
{
	uint8_t key[KEY_SIZE];
	if (!read_key(key_path, key, error))
		return NULL;
	SSL_CTX *context =
		SSL_CTX_new(side == TLS_RELAY ? TLS_server_method() : TLS_client_method());
	if (!context || !SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) ||
	    !SSL_CTX_set_ciphersuites(context,
				      "TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256")) {
		SSL_CTX_free(context);
		error_set(error, ERROR_FAILED,
			  "OpenSSL here offers no TLS 1.3; use --via with ssh");
		return NULL;
	}
	SSL_CTX_set_ex_data(context, key_index(), OPENSSL_memdup(key, sizeof(key)));
	OPENSSL_cleanse(key, sizeof(key));
	SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE);
	SSL_CTX_set_num_tickets(context, 0);
	if (side == TLS_RELAY) {
		/* It has no certificate, so no handshake but one with the key can succeed. */
		SSL_CTX_set_psk_server_callback(context, give_key);
	} else {
		SSL_CTX_set_psk_client_callback(context, offer_key);
		/* It trusts no authority, so a server cannot show a certificate instead. */
		SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
		SSL_CTX_set_read_ahead(context, 1);
		SSL_CTX_set_default_read_buffer_len(context, READ_BUFFER);
	}
	return context;
}

static SSL *ssl_of(const struct link *link)
{
	return ((const struct tls_link *)link)->ssl;
}

/* What to wait for after an OpenSSL call that did not succeed, or -1. */
static int judge(struct link *link, int result, GError **error)
{
	int failure = errno, cause = SSL_get_error(ssl_of(link), result);
	int reason = ERR_GET_REASON(ERR_peek_error());
	const char *text = cause == SSL_ERROR_SSL ? ERR_reason_error_string(ERR_peek_error())
						  : g_strerror(failure);
	ERR_clear_error();
	if (cause == SSL_ERROR_WANT_READ || cause == SSL_ERROR_WANT_WRITE)
		return cause == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
	link->hung_up = cause == SSL_ERROR_ZERO_RETURN || (cause == SSL_ERROR_SYSCALL && !failure);
#ifdef SSL_R_UNEXPECTED_EOF_WHILE_READING
	link->hung_up = link->hung_up || reason == SSL_R_UNEXPECTED_EOF_WHILE_READING;
#endif
	if (reason == SSL_R_SSLV3_ALERT_ILLEGAL_PARAMETER ||
	    reason == SSL_R_TLSV1_ALERT_DECRYPT_ERROR)
		error_set(error, ERROR_FAILED,
			  "the relay has another key; copy its --psk-file to this host");
	else
		error_set(error, ERROR_LINK_LOST, "%s%s", cause == SSL_ERROR_SSL && !link->hung_up ? "TLS: " : "",
			  link->hung_up ? "the other side closed the connection" : text ?: "a failure");
	return -1;
}

static ssize_t read_tls(struct link *link, void *into, size_t size, GError **error)
{
	size_t done;
	errno = 0;
	int result = SSL_read_ex(ssl_of(link), into, size, &done);
	if (result > 0)
		return done;
	return judge(link, result, error) < 0 ? -1 : 0;
}

static ssize_t write_tls(struct link *link, const void *bytes, size_t size, GError **error)
{
	size_t done;
	errno = 0;
	int result = SSL_write_ex(ssl_of(link), bytes, size, &done);
	if (result > 0)
		return done;
	return judge(link, result, error) < 0 ? -1 : 0;
}

static void release(struct link *link)
{
	SSL_free(ssl_of(link));
}

/* So that a peer that has vanished is noticed, even between samples. */
static void watch_peer(int fd)
{
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){KEEPALIVE_S}, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){KEEPALIVE_S}, sizeof(int));
	/* Keep the send queue short, or a slow link would block a writer until it timed out. */
	setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){MAX_UNSENT}, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){LINK_SILENCE_MS}, sizeof(int));
}

struct link *tls_create_link(SSL_CTX *context, int fd)
{
	static const struct link_kind kind = {read_tls, write_tls, .release = release};
	struct tls_link *tls = g_new(struct tls_link, 1);
	link_init(&tls->link, &kind, fd, fd);
	watch_peer(fd);
	tls->ssl = SSL_new(context);
	if (!tls->ssl || !SSL_set_fd(tls->ssl, fd))
		g_error("out of memory for a TLS connection");
	if (SSL_is_server(tls->ssl))
		SSL_set_accept_state(tls->ssl);
	else
		SSL_set_connect_state(tls->ssl);
	return &tls->link;
}

bool tls_peer_showed_key(const struct link *link)
{
	return SSL_session_reused(ssl_of(link));
}

int tls_shake_hands(struct link *link, GError **error)
{
	errno = 0;
	int result = SSL_do_handshake(ssl_of(link));
	if (result != 1)
		return judge(link, result, error);
	if (tls_peer_showed_key(link))
		return 0;
	error_set(error, ERROR_FAILED, "the other side does not have the key; check the address");
	return -1;
}

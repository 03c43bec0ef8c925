#include "source/link/remote.h"

#include <errno.h>
#include <poll.h>
#include <string.h>

#include "source/link/tls.h"

enum {
	CONNECT_PATIENCE_MS = 10 * 1000
};

struct remote_route {
	struct route route;
	char *address;
	SSL_CTX *context;
};

bool remote_is_address(const char *word)
{
	const char *colon = strrchr(word, ':');
	return colon && colon > word && !strchr(word, '/') &&
	       g_ascii_string_to_unsigned(colon + 1, 10, 0, UINT16_MAX, NULL, NULL);
}

struct addrinfo *remote_resolve(const char *address, GError **error)
{
	const char *colon = strrchr(address, ':');
	size_t bracket = address[0] == '[' && colon[-1] == ']';
	g_autofree char *host = g_strndup(address + bracket, colon - address - 2 * bracket);
	struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
	int failure = getaddrinfo(host, colon + 1, &wanted, &found);
	if (!failure)
		return found;
	error_set(error, ERROR_LINK_LOST, "cannot look up %s: %s", host, gai_strerror(failure));
	return NULL;
}

static bool connect_socket(struct link *link, const struct addrinfo *address, GError **error)
{
	int failure = connect(link->read_fd, address->ai_addr, address->ai_addrlen) ? errno : 0;
	if (failure == EINPROGRESS) {
		if (!link_wait(link, POLLOUT, error))
			return false;
		getsockopt(link->read_fd, SOL_SOCKET, SO_ERROR, &failure,
			   &(socklen_t){sizeof(int)});
	}
	return !failure || error_set(error, ERROR_LINK_LOST, "%s", g_strerror(failure));
}

static struct link *connect_to(SSL_CTX *context, const struct addrinfo *address, int cancel_fd,
			       GError **error)
{
	int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0) {
		error_set(error, ERROR_LINK_LOST, "%s", g_strerror(errno));
		return NULL;
	}
	OWNED(link) link = tls_create_link(context, fd);
	link->cancel_fd = cancel_fd;
	link->patience_ms = CONNECT_PATIENCE_MS;
	if (!connect_socket(link, address, error))
		return NULL;
	for (int awaited; (awaited = tls_shake_hands(link, error)) != 0;)
		if (awaited < 0 || !link_wait(link, awaited, error))
			return NULL;
	link->patience_ms = LINK_SILENCE_MS;
	return g_steal_pointer(&link);
}

static struct link *connect_remote(struct route *route, int cancel_fd, GError **error)
{
	struct remote_route *remote = (struct remote_route *)route;
	struct addrinfo *addresses = remote_resolve(remote->address, error);
	if (!addresses)
		return NULL;
	struct link *link = NULL;
	GError *cause = NULL;
	for (struct addrinfo *next = addresses;
	     next && !link && (!cause || error_is(cause, ERROR_LINK_LOST)); next = next->ai_next) {
		g_clear_error(&cause);
		link = connect_to(remote->context, next, cancel_fd, &cause);
	}
	freeaddrinfo(addresses);
	if (cause)
		g_propagate_error(error, cause);
	return link;
}

static void release(struct route *route)
{
	struct remote_route *remote = (struct remote_route *)route;
	g_free(remote->address);
	SSL_CTX_free(remote->context);
}

struct route *remote_route(const char *address, const struct source_options *options,
			   GError **error)
{
	static const struct route_kind kind = {connect_remote, release};
	if (!options->psk_file) {
		error_set(error, ERROR_USAGE,
			  "the relay at %s needs its key; copy its file here and give --psk-file",
			  address);
		return NULL;
	}
	SSL_CTX *context = tls_create_context(options->psk_file, TLS_DAEMON, error);
	if (!context)
		return NULL;
	struct remote_route *remote = g_new(struct remote_route, 1);
	*remote = (struct remote_route){
		.route = {.kind = &kind,
			  .is_far = true,
			  .advice = "check that heapcensus relay listens at that address"},
		.address = g_strdup(address),
		.context = context,
	};
	return &remote->route;
}

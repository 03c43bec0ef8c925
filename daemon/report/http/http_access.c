#include "report/http/http_access.h"

#include <errno.h>
#include <netdb.h>
#include <openssl/crypto.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#define TOKEN_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-._~"

enum {
	RANDOM_TOKEN_BYTES = 16,
	BACKLOG = 64
};

static char *make_token(GError **error)
{
	const char *fixed = g_getenv("HEAPCENSUS_TOKEN");
	if (fixed && *fixed) {
		if (strspn(fixed, TOKEN_CHARACTERS) == strlen(fixed))
			return g_strdup(fixed);
		error_set(error, ERROR_USAGE,
			  "HEAPCENSUS_TOKEN may hold only letters, digits and -._~; "
			  "`openssl rand -hex 16` makes a good one");
		return NULL;
	}
	uint8_t bytes[RANDOM_TOKEN_BYTES];
	if (getrandom(bytes, sizeof(bytes), 0) != sizeof(bytes)) {
		error_set_errno(error, "cannot make a token for the page");
		return NULL;
	}
	GString *token = g_string_new(NULL);
	for (size_t i = 0; i < sizeof(bytes); i++)
		g_string_append_printf(token, "%02x", bytes[i]);
	return g_string_free(token, FALSE);
}

/* The host of "HOST", "HOST:PORT" or "[HOST]:PORT". Sets `port` to what follows, or to NULL. */
static char *split_host(const char *text, const char **port)
{
	const char *bracket = *text == '[' ? strchr(text, ']') : NULL;
	const char *colon = strchr(bracket ? bracket : text, ':');
	*port = colon ? colon + 1 : NULL;
	if (bracket)
		return g_strndup(text + 1, bracket - text - 1);
	return colon ? g_strndup(text, colon - text) : g_strdup(text);
}

static int listen_on(const struct addrinfo *where)
{
	int fd = socket(where->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0)
		return -1;
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
	if (bind(fd, where->ai_addr, where->ai_addrlen) == 0 && listen(fd, BACKLOG) == 0)
		return fd;
	int cause = errno;
	close(fd);
	errno = cause;
	return -1;
}

static int open_socket(const char *host, const char *port, GError **error)
{
	struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
	int status = getaddrinfo(host, port, &hints, &found);
	if (status != 0) {
		error_set(error, ERROR_FAILED,
			  "cannot serve the page on %s: %s; give --http an address of this host",
			  host, gai_strerror(status));
		return -1;
	}
	int fd = -1;
	for (const struct addrinfo *where = found; where && fd < 0; where = where->ai_next)
		fd = listen_on(where);
	if (fd < 0)
		error_set(error, ERROR_FAILED,
			  "cannot serve the page on %s port %s: %s; choose another with --http, "
			  "where port 0 is any free one",
			  host, port, g_strerror(errno));
	freeaddrinfo(found);
	return fd;
}

static char *make_url(int fd, const char *host, const char *token)
{
	struct sockaddr_storage bound;
	socklen_t size = sizeof(bound);
	char port[NI_MAXSERV] = "";
	if (getsockname(fd, (struct sockaddr *)&bound, &size) == 0)
		getnameinfo((struct sockaddr *)&bound, size, NULL, 0, port, sizeof(port),
			    NI_NUMERICSERV);
	if (strcmp(host, "0.0.0.0") == 0 || strcmp(host, "::") == 0)
		host = g_get_host_name();
	bool bracketed = strchr(host, ':');
	return g_strdup_printf("http://%s%s%s:%s/?token=%s", bracketed ? "[" : "", host,
			       bracketed ? "]" : "", port, token);
}

int http_access_listen(struct http_access *access, const char *address, GError **error)
{
	const char *port;
	g_autofree char *host = split_host(address, &port);
	if (!port) {
		port = address;
		g_free(host);
		host = g_strdup("127.0.0.1");
	}
	if (!*host || !g_ascii_string_to_unsigned(port, 10, 0, UINT16_MAX, NULL, NULL)) {
		error_set(error, ERROR_USAGE,
			  "--http %s is not an address; write 8080, HOST:8080 or [::1]:8080",
			  address);
		return -1;
	}
	access->token = make_token(error);
	int fd = access->token ? open_socket(host, port, error) : -1;
	if (fd < 0)
		return -1;
	g_autofree char *hosts = g_strjoin(",", "localhost", host, g_get_host_name(),
					   g_getenv("HEAPCENSUS_HTTP_HOSTS"), NULL);
	access->hosts = g_strsplit_set(hosts, ", ", -1);
	access->url = make_url(fd, host, access->token);
	return fd;
}

void http_access_release(struct http_access *access)
{
	g_free(access->token);
	g_strfreev(access->hosts);
	g_free(access->url);
}

static const char *header_of(struct evhttp_request *request, const char *name)
{
	const char *value = evhttp_find_header(evhttp_request_get_input_headers(request), name);
	return value ? value : "";
}

bool http_access_knows_host(const struct http_access *access, struct evhttp_request *request)
{
	const char *port;
	g_autofree char *host = split_host(header_of(request, "Host"), &port);
	for (char **known = access->hosts; *known && *host; known++) {
		if (g_ascii_strcasecmp(host, *known) == 0)
			return true;
	}
	return g_hostname_is_ip_address(host);
}

bool http_access_has_token(const struct http_access *access, struct evhttp_request *request,
			   const char *given)
{
	static const char scheme[] = "Bearer ";
	const char *authorization = header_of(request, "Authorization");
	if (g_ascii_strncasecmp(authorization, scheme, strlen(scheme)) == 0)
		given = authorization + strlen(scheme);
	size_t length = strlen(access->token);
	return given && strlen(given) == length && CRYPTO_memcmp(given, access->token, length) == 0;
}

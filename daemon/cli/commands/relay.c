#include "cli/command.h"
#include "report/text/message.h"
#include "source/link/relay_server.h"
#include "source/link/remote.h"
#include "source/open.h"

/* Greets the stub once, so that a wrong target or a missing right shows now and on this host. */
static char *describe_target(const char *word, const struct source_options *reach, GError **error)
{
	OWNED(source) source = source_open_target(word, reach, error);
	if (!source)
		return NULL;
	return g_strdup_printf("%s (%u)", source_process(source)->name,
			       source_process(source)->pid);
}

static SSL_CTX *load_key(const char *path, GError **error)
{
	bool created;
	if (!tls_provide_key(path, &created, error))
		return NULL;
	if (created)
		message_say("made a new key in %s; copy it to the daemon's host", path);
	return tls_create_context(path, TLS_RELAY, error);
}

static int run_relay(const struct options *options, GError **error)
{
	if (!options->listen || !options->psk_file || !remote_is_address(options->listen)) {
		error_set(error, ERROR_USAGE,
			  "relay needs --listen HOST:PORT and --psk-file FILE, which it makes if "
			  "there is none");
		return STATUS_FAILED;
	}
	struct source_options reach = options_for_source(options);
	reach.psk_file = NULL;
	g_autofree char *target = describe_target(options->arguments[0], &reach, error);
	OWNED(route) route = target ? route_find(options->arguments[0], &reach, error) : NULL;
	SSL_CTX *context = route ? load_key(options->psk_file, error) : NULL;
	if (!context)
		return STATUS_FAILED;

	bool served = relay_server_run(options->listen, context, route, target, message_say, error);
	SSL_CTX_free(context);
	return served ? STATUS_OK : STATUS_FAILED;
}

const struct command relay_command = {
	.name = "relay",
	.bit = FOR_RELAY,
	.arguments = "TARGET",
	.min_arguments = 1,
	.max_arguments = 1,
	.summary = "offer a target to a daemon on another host, over TLS",
	.description = "Listens for daemons that have the key, and connects each to the target's "
		       "stub. It makes the key's file if there is none; whoever has that file can "
		       "read all of the target's memory. It ends with the target, or on Ctrl-C or "
		       "SIGTERM.",
	.example = "heapcensus relay redis-server --listen 0.0.0.0:7878 --psk-file relay.key\n"
		   "heapcensus attach db1:7878 --psk-file relay.key",
	.run = run_relay,
};

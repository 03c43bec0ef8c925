#include <signal.h>

#include "cli/command.h"
#include "report/folder/run_reader.h"
#include "report/http/http.h"
#include "report/text/message.h"

static int view(const struct options *options, GError **error)
{
	struct run_reader *run = run_reader_open(options->arguments[0], error);
	if (!run)
		return STATUS_FAILED;

	sigset_t endings;
	sigemptyset(&endings);
	sigaddset(&endings, SIGINT);
	sigaddset(&endings, SIGTERM);
	pthread_sigmask(SIG_BLOCK, &endings, NULL);
	struct http_options serving = {.address = options->http ?: "0", .run = run};
	OWNED(http) http = http_create(&serving, error);
	if (!http)
		return STATUS_FAILED;
	message_say("the page is at %s", http_url(http));
	message_say("serving it until Ctrl-C");
	int ending;
	sigwait(&endings, &ending);
	return STATUS_OK;
}

const struct command view_command = {
	.name = "view",
	.bit = FOR_VIEW,
	.arguments = "DIR",
	.min_arguments = 1,
	.max_arguments = 1,
	.summary = "serve the page of a recorded run",
	.description =
		"Serves a run's page, its JSON API and its metrics from the folder alone. The "
		"run may have ended, been cut short or still be going, in which case the "
		"page follows it.",
	.example = "heapcensus view night\n"
		   "heapcensus view night --http 8080",
	.run = view,
};

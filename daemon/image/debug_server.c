#include "image/debug_server.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* The library's own defaults are three tries of 90 s. */
#define DEFAULT_TIMEOUT_SECONDS "10"

static struct {
	void *(*begin)(void);
	int (*find)(void *client, const char *build_id, int size, char **path);
	void (*set_progressfn)(void *client, int (*progress)(void *client, long done, long total));
	const char *(*get_url)(void *client);
	void (*end)(void *client);
	int64_t deadline; /* for a server to begin its answer */
	bool has_stalled;
} library;

/* The library takes its limits only from the environment. Other threads may be reading the old one.
 */
static void set_default_limits(void)
{
	static char **ours;
	ours = g_environ_setenv(g_get_environ(), "DEBUGINFOD_TIMEOUT", DEFAULT_TIMEOUT_SECONDS,
				FALSE);
	ours = g_environ_setenv(ours, "DEBUGINFOD_RETRY_LIMIT", "0", FALSE);
	environ = ours;
}

/* The library is loaded only when wanted: with libcurl behind it, it is slow to start. */
static bool load(void)
{
	void *handle = library.begin ? NULL : dlopen("libdebuginfod.so.1", RTLD_LAZY);
	if (handle) {
		set_default_limits();
		library.begin = dlsym(handle, "debuginfod_begin");
		library.find = dlsym(handle, "debuginfod_find_debuginfo");
		library.set_progressfn = dlsym(handle, "debuginfod_set_progressfn");
		library.get_url = dlsym(handle, "debuginfod_get_url");
		library.end = dlsym(handle, "debuginfod_end");
	}
	return library.begin && library.find && library.set_progressfn && library.get_url &&
	       library.end;
}

/* The library's timeout does not cover connecting, as to a host behind a firewall. */
static int is_overdue(void *client, long done G_GNUC_UNUSED, long total G_GNUC_UNUSED)
{
	library.has_stalled = !library.get_url(client) && g_get_monotonic_time() > library.deadline;
	return library.has_stalled;
}

static int ask(const char *build_id)
{
	enum {
		GRACE_SECONDS = 3
	};
	void *client = library.begin();
	if (!client)
		return -ENOMEM;
	int64_t seconds = atoi(g_getenv("DEBUGINFOD_TIMEOUT") ?: "");
	library.deadline = g_get_monotonic_time() + (seconds + GRACE_SECONDS) * G_USEC_PER_SEC;
	if (seconds > 0)
		library.set_progressfn(client, is_overdue);
	int result = library.find(client, build_id, 0, NULL);
	library.end(client);
	library.has_stalled |= result == -ETIME;
	return result;
}

int debug_server_download(const char *build_id, GError **error)
{
	const char *urls = g_getenv("DEBUGINFOD_URLS");
	if (!build_id || !urls || !*urls)
		return -1;
	if (!load()) {
		error_set(error, ERROR_FAILED,
			  "DEBUGINFOD_URLS is set, but libdebuginfod is not installed");
		return -1;
	}
	int result = library.has_stalled ? -ETIME : ask(build_id);
	if (result < 0 && library.has_stalled)
		error_set(error, ERROR_FAILED,
			  "the debuginfod server stalled for %s s; to wait longer, set "
			  "DEBUGINFOD_TIMEOUT",
			  g_getenv("DEBUGINFOD_TIMEOUT"));
	else if (result < 0 && result != -ENOENT)
		error_set(error, ERROR_FAILED, "asking the debuginfod server failed: %s",
			  g_strerror(-result));
	return MAX(result, -1);
}

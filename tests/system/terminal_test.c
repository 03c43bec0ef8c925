/* What the user sees, with tmux as the terminal. */
#include <string.h>

#include "tests/support/run_folder.h"

static const char *output_of(const char *const *command)
{
	return process_expect(process_finish(process_start(command, NULL)), 0)->out->str;
}

#define tmux(...)                                                                                  \
	output_of(ARGS("tmux", "-u", "-f", "/dev/null", "-S", testing_scratch("tmux"), __VA_ARGS__))

static void stop_tmux(void *socket)
{
	g_spawn_sync(NULL, (char **)ARGS("tmux", "-S", socket, "kill-server"), NULL,
		     G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, NULL, NULL);
}

static void attach_in_window(const struct process *target, const char *variable, const char *width,
			     const char *height)
{
	testing_need_program("tmux");
	testing_defer(stop_tmux, (void *)testing_scratch("tmux"));
	tmux("set", "-g", "remain-on-exit", "on", ";", "new", "-d", "-x", width, "-y", height,
	     "env", variable, testing_built("heapcensus"), "attach", PATIENTLY, target->pid_text,
	     "-i10ms", "-o", run_folder());
}

/* The screen with all that has scrolled off it, and with its colours as escape sequences. */
static const char *await_screen(const char *text)
{
	const char *screen = "";
	for (int64_t end = g_get_monotonic_time() + 60 * G_USEC_PER_SEC;
	     !strstr(screen, text) && g_get_monotonic_time() < end;)
		screen = tmux("capture-pane", "-p", "-e", "-J", "-S", "-");
	assert_contains(screen, text);
	return screen;
}

static void assert_once(const char *screen, const char *text)
{
	assert_contains(screen, text);
	if (strstr(strstr(screen, text) + 1, text))
		testing_fail("\"%s\" is there twice:\n%s", text, screen);
}

TEST(the_panel_is_redrawn_in_place_and_ends_as_one_table)
{
	struct process *target = process_start_target("grower", ARGS("grow 1000"), NULL);
	attach_in_window(target, "NO_COLOR=", "80", "24");
	assert_contains(await_screen("in 1,000 objects"), "?token=");
	grower_do(target, "grow 1000");
	assert_contains(await_screen("+54.7 KiB"), "\033[31m");

	tmux("send-keys", "C-c");
	const char *screen = await_screen("the run was interrupted");
	assert_once(screen, "since start");
	assert_once(screen, "paused for");
	assert_null(strstr(screen, "Ctrl-C"));
}

TEST(a_small_window_without_colour_stays_tidy)
{
	struct process *target = process_start_target("grower", ARGS("grow 1000"), NULL);
	attach_in_window(target, "NO_COLOR=1", "40", "20");
	await_screen("since start");
	grower_do(target, "grow 1");
	const char *screen = await_screen("since start");
	assert_null(strchr(screen, '\033'));
	assert_once(await_screen("+56 B"), "grower (pid");
}

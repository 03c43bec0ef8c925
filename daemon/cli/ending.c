#include "cli/ending.h"

#include <string.h>

#include "report/text.h"

static char *target_text(const struct source_ending *target)
{
	if (target->out_of_memory)
		return g_strdup("the kernel killed the target for lack of memory");
	if (target->signal)
		return g_strdup_printf("the target was killed by signal %u (%s)", target->signal,
				       g_strsignal((int)target->signal));
	if (target->exited)
		return g_strdup_printf("the target exited with status %u", target->exit_code);
	return g_strdup("the target has ended");
}

char *ending_text(const struct ending *ending)
{
	switch (ending->cause) {
	case ENDING_COUNT:
		return g_strdup("--count was reached");
	case ENDING_DURATION:
		return g_strdup("--duration was reached");
	case ENDING_TARGET:
		return target_text(&ending->target);
	case ENDING_ERROR:
		return g_strdup(ending->error->message);
	default:
		return g_strdup("the run was interrupted");
	}
}

static const char *cause_name(const struct ending *ending)
{
	static const char *const names[] = {
		[ENDING_COUNT] = "count",
		[ENDING_DURATION] = "duration",
		[ENDING_INTERRUPTED] = "interrupted",
		[ENDING_ERROR] = "error",
	};
	if (ending->cause != ENDING_TARGET)
		return names[ending->cause];
	if (ending->target.out_of_memory)
		return "out_of_memory";
	if (ending->target.signal)
		return "target_killed";
	return ending->target.exited ? "target_exited" : "target_ended";
}

json_t *ending_to_json(const struct ending *ending, uint64_t elapsed_ns)
{
	g_autofree char *text = ending_text(ending);
	uint64_t elapsed_ms = elapsed_ns / NS_PER_MS;
	json_t *object = json_pack(
		"{ss sf ss so}", "time", text_time(clock_ns(CLOCK_REALTIME)).text, "seconds",
		(double)elapsed_ms / 1000, "cause", cause_name(ending), "text", text_to_json(text));
	if (ending->target.signal)
		json_object_set_new(object, "signal", json_integer(ending->target.signal));
	else if (ending->target.exited)
		json_object_set_new(object, "exit_code", json_integer(ending->target.exit_code));
	return object;
}

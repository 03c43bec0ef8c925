#include "run/launcher.h"

#include "report/text/message.h"
#include "report/text/text.h"

bool launcher_is_outweighed(const struct source_status *status)
{
	enum {
		NOTABLE_BYTES = 2 << 20
	};
	return status->descendants_bytes > MAX(status->own_bytes, NOTABLE_BYTES);
}

void launcher_advise(const struct source_process *process, const struct source_status *status,
		     const char *command, const char *via)
{
	static int is_said;
	if (!launcher_is_outweighed(status) ||
	    !g_atomic_int_compare_and_exchange(&is_said, false, true))
		return;
	g_autofree char *quoted = via ? g_shell_quote(via) : NULL;
	g_autofree char *rest = g_str_equal(command, "run")
					? g_strdup("-- COMMAND...")
					: g_strdup_printf("%u%s%s", process->pid,
							  via ? " --via " : "", quoted ?: "");
	message_say(
		"the children of %s hold most of the memory (%s), and are not counted; for all of them, run: heapcensus %s --tree %s",
		process->name, text_size(status->descendants_bytes).text, command, rest);
}

#include "cli/commands.h"

extern const struct command attach_command, run_command, census_command, why_command,
	snapshot_command, diff_command, view_command, export_command, relay_command;
extern const struct command hints_command, memory_command, show_command;

// clang-format off
const struct command *const command_table[] = {
	&attach_command,
	&run_command,
	&census_command,
	&memory_command,
	&why_command,
	&show_command,
	&diff_command,
	&hints_command,
	&snapshot_command,
	&view_command,
	&export_command,
	&relay_command,
	NULL,
};
// clang-format on

/* All commands, in the order of the help. */
#pragma once

#include "cli/command.h"

/* NULL ends it. */
extern const struct command *const command_table[];

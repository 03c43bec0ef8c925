/* Tells the user when it is the target's children that hold the memory. */
#pragma once

#include "source/target.h"

/* Whether they hold more than it does, and more than any small helper would. */
bool launcher_is_outweighed(const struct source_status *status);

/* Says so, once, with the command that counts them. `command` is the one that is running. */
void launcher_advise(const struct source_process *process, const struct source_status *status,
		     const char *command, const char *via);

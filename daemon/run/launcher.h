/* Notices when the command under `run` only starts the program that the user meant. */
#pragma once

#include <sys/types.h>

/* Says so, once, if the process's descendants hold most of their memory together. */
void launcher_check(pid_t pid);

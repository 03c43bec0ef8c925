/*
 * A module's ELF file and debug files, as the target's mount namespace has them. The target chooses
 * the names and the stub may be root, so a file is sent only if it proves to be that module's.
 */
#pragma once

#include "stub/channel.h"

MUST_CHECK bool files_send(struct channel *channel, pid_t pid, const Wire__GetFile *request,
			   struct failure *failure);

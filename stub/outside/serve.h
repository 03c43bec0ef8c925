/* The outside stub's life: one target, and one daemon on the standard streams. */
#pragma once

#include "stub/common.h"

enum serve_mode {
	SERVE_ATTACHED,
	SERVE_HOLDING_EXIT, /* it is traced throughout, for a last census as it exits */
	SERVE_LAUNCHED,     /* the same, for one that has stopped itself before its exec */
};

/* Returns the exit status. */
int serve(pid_t pid, enum serve_mode mode);

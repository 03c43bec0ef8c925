/* A plan's moment, as a message. */
#pragma once

#include "image/plan.h"
#include "proto/frame.h"

/* Room for the message and its parts. */
struct wire_moment {
	Wire__Moment message;
	struct wire_moment_call {
		Wire__SystemCall message;
		Wire__Range arguments[MOMENT_ARGUMENTS], *list[MOMENT_ARGUMENTS];
	} opening, closing;
	Wire__Moment__Guard guards[MOMENT_GUARDS], *guard_list[MOMENT_GUARDS];
};

/* NULL if any moment will do. */
Wire__Moment *wire_moment_encode(const struct moment *moment, struct wire_moment *room);

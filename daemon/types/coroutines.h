/*
 * Finds the function of a C++20 coroutine's frame. gcc and clang begin a frame with two function
 * pointers, to resume it and to destroy it, and both are clones of the coroutine. The second's
 * symbol gives the name, and its debug information the frame's type.
 */
#pragma once

#include "types/shape.h"

/*
 * The shape of a frame whose second word this is, or NULL. Without debug information the type is a
 * mere declaration. For any worker.
 */
const struct shape *coroutines_frame(struct catalog *catalog, unsigned worker, target_addr destroy);

/* C++ classes, known by the vtable that an object starts with. */
#pragma once

#include "types/shape.h"

/*
 * The most derived class of an object that starts with this word; NULL if it is no vtable's
 * address. Without debug information the type is a mere declaration, named by RTTI. For any worker.
 */
const struct shape *vtables_class(struct catalog *catalog, unsigned worker, target_addr vtable,
				  const struct hint *path);

/*
 * Finds a C++ object's class from the vtable pointer that it starts with. The name comes from the
 * vtable's RTTI, or else from its symbol, and is then looked up in the debug information.
 */
#pragma once

#include "types/shape.h"

/*
 * The most derived class of an object that starts with this word; NULL if it is no vtable's
 * address. Without debug information the type is a mere declaration, named by RTTI. For any worker.
 */
const struct shape *vtables_class(struct catalog *catalog, unsigned worker, target_addr vtable,
				  const struct hint *path);

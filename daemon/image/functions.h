/* The bounds of a module's functions, which its unwinding tables keep when it is stripped. */
#pragma once

#include "image/module.h"

bool functions_find(const struct module *module, target_addr address, struct range *function);

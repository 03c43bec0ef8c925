/*
 * Where variables begin in a module that has no symbols: at the addresses of its data that its code
 * mentions. An array's elements are reached by an index, so only its start is mentioned. The code
 * is not disassembled, but searched for the few x86-64 instructions that take a variable's address
 * or load a word from it.
 */
#pragma once

#include "image/module.h"

/*
 * From the last mentioned address up to this one, to the next. Empty if the module's file is
 * missing. The code is searched once, on first use; not while workers run.
 */
struct range references_variable_at(const struct module *module, target_addr address);

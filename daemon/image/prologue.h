/* Reads the first instructions of a function, to tell how far it has done nothing yet. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/*
 * How many bytes at the start of the code write to no memory but the stack, and leave the first
 * argument in its register. The only branch among them is one for a null argument. Any instruction
 * that is not known ends them.
 */
size_t prologue_harmless_size(const uint8_t *code, size_t size);

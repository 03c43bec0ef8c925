/*
 * Names talloc's chunks by the name in their header, which talloc() makes the C type's. That needs
 * no debug information. Only a constant of a module is used: a string's name is its contents.
 */
#pragma once

#include "names/typing.h"

/* Claims them, if the target has talloc. */
void talloc_claim_chunks(struct typing *typing);

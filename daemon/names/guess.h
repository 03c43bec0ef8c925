/*
 * Types for the objects that no typed pointer leads to, such as leaks. They are told from the
 * object's own bytes: a C++ vtable is proof, and otherwise exactly one known type must fit.
 */
#pragma once

#include "names/typing.h"

/* Claims the unnamed objects that start with a vtable: the reachable ones, or the others. */
void guess_claim_by_vtable(struct typing *typing, bool reachable);

/* Claims each unreachable, unnamed object whose size and pointers only one known type fits. */
void guess_claim_unreachable(struct typing *typing);

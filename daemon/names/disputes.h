/* Settles between claims on one object. Where the evidence does not, the object gets no type. */
#pragma once

#include "names/typing.h"

/*
 * Whether a claim on an object in this state must be set aside. It is false only where
 * disputes_settle() would come to the same result without the claim. For any worker.
 */
bool disputes_may_change(struct typing_worker *local, uint32_t state, const struct claim *claim);

/* Takes all workers' claims, and pushes the objects that change. Between levels. */
void disputes_settle(struct typing *typing);

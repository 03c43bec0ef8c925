/*
 * Decides between different claims on one object. Each is first judged by itself. Of those that
 * hold, a type wins over one that it starts with, then the more detailed shape, the stronger
 * evidence, and the better fit to the object's bytes. If unlike types still tie, the object gets no
 * type.
 */
#pragma once

#include "names/typing.h"

/*
 * Whether a claim on an object in this state must be set aside. It is false only where
 * disputes_settle() would come to the same result without the claim. For any worker.
 */
bool disputes_may_change(struct typing_worker *local, uint32_t state, const struct claim *claim);

/* Takes all workers' claims, and pushes the objects that change. Between levels. */
void disputes_settle(struct typing *typing);

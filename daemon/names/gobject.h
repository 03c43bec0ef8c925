/*
 * Names GObjects by their GType, without debug information. An instance begins with a pointer to
 * its class. The classes and their names are in GLib's own tables, which are found among its
 * globals by what they hold, as they have no symbols.
 */
#pragma once

#include "names/typing.h"

/* Claims them, if the target has GObject. */
void gobject_claim_instances(struct typing *typing);

/* Our own stubs: beside this program, as in the build tree, or where they were installed. */
#pragma once

#include "base/error.h"

MUST_CHECK char *installation_outside_stub(GError **error);
MUST_CHECK char *installation_inside_stub(GError **error);

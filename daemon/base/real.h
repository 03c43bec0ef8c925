/* Real numbers as text. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* With the fewest digits that read back as the same double, or with `is_single` the same float. */
void real_append(GString *out, double value, bool is_single);

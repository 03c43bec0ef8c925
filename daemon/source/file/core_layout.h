/*
 * A core has no checksum, and one wrong program header can hide a whole heap. But a core says most
 * things twice, so its segments are checked against each other, against the list of mapped files,
 * and against the section headers in which gdb repeats them.
 */
#pragma once

#include "source/file/core_dump.h"

MUST_CHECK bool core_layout_is_sound(const struct core_dump *dump);

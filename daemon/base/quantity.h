/* Numbers with units, as users type them. Each function fails on anything else, and on overflow. */
#pragma once

#include <stdint.h>

#include "base/error.h"

MUST_CHECK bool quantity_parse_count(const char *text, uint64_t *count);

/* 10, 0.5, 500ms, 2m or 1h. */
MUST_CHECK bool quantity_parse_time(const char *text, uint64_t *ns);

/* 4096, 64K, 1.5M or 2GiB, in powers of 1024. */
MUST_CHECK bool quantity_parse_size(const char *text, uint64_t *bytes);

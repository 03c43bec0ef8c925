/* --snapshot-above: a run saves the first image whose resident size is past a threshold. */
#pragma once

#include "run/recorder.h"

/* For the table of options: a SIZE, or a share such as 80%. */
MUST_CHECK bool tripwire_check_option(const char *text, GError **error);

/* True once it has saved the source's last capture, beside the run's folder. Trouble is said. */
bool tripwire_try(const char *threshold, uint64_t memory_limit, struct source *source,
		  const struct image *image, struct recorder *recorder);

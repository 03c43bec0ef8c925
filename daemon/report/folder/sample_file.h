/* A sample as a row of samples.csv, and as JSON with the same names. */
#pragma once

#include <jansson.h>

#include "census/sample.h"

void sample_file_append_header(GString *out);
void sample_file_append_row(GString *out, const struct sample *sample);
json_t *sample_file_to_json(const struct sample *sample);

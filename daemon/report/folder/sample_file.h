/* A sample as a row of samples.csv, and as JSON with the same names. */
#pragma once

#include <jansson.h>

#include "census/sample.h"

void sample_file_append_header(GString *out);
void sample_file_append_row(GString *out, const struct sample *sample);
json_t *sample_file_to_json(const struct sample *sample);

#define PROCESSES_FILE "processes.csv"
#define PROCESSES_HEADER "sample,seconds,pid,name,status,reason,objects,allocated,rss,pss\n"

void sample_file_append_processes(GString *out, const struct sample *sample);

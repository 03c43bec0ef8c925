/*
 * The program's spans in a run's folder: spans.trace, spans.csv and spans.json. Records are
 * appended to the trace as they come, and added up. At each sample the totals become rows of the
 * CSV file, and the JSON summary is replaced.
 */
#pragma once

#include "report/folder/run_writer.h"

#define SPAN_FILES_SUMMARY "spans.json"
#define SPAN_FILES_TRACE "spans.trace"

struct span_files;

/* It writes nothing until there are spans. A failure to write is said once, and the run goes on. */
struct span_files *span_files_create(struct run_writer *writer);
void span_files_destroy(struct span_files *files);

/* Records as a stub sends them. `origin_ns` is when the run began, by the target's clock. */
void span_files_add(struct span_files *files, const uint8_t *records, size_t size,
		    uint64_t origin_ns);

/* Writes the rows for all that was added since the last call. */
void span_files_end_sample(struct span_files *files, uint64_t sample);

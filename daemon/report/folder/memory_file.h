/* The rows of the memory, as `heapcensus memory` prints them and as a run's memory.csv keeps them.
 */
#pragma once

#include <jansson.h>

#include "census/sample.h"
#include "report/csv/csv_reader.h"

#define MEMORY_FILE "memory.csv"
#define MEMORY_COLUMNS "part,key,resident,pss,swapped,count\n"
#define MEMORY_HEADER "sample,seconds,pid," MEMORY_COLUMNS

/* With MEMORY_COLUMNS, and with MEMORY_HEADER. Neither writes the header. */
void memory_file_append_rows(GString *out, const GArray *rows, bool has_pss);
void memory_file_append_sample(GString *out, const struct sample *sample);

json_t *memory_file_to_json(const GArray *rows, bool has_pss);

/* The reader's current row, whose key is the caller's to free. */
struct memory_row memory_file_read_row(struct csv_reader *reader);

/* One sample's rows, summed over its processes. Until a run has ended, its last row may be cut. */
MUST_CHECK GArray *memory_file_read(const char *folder, uint64_t sample, bool has_ended,
				    GError **error);

/* Why a sample's rows cannot be all of them, or NULL. An `rss` of 0 is one that is not known. */
char *memory_file_find_loss(const char *folder, const GArray *rows, uint64_t sample, uint64_t rss);

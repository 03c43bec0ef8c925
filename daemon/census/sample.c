#include "census/sample.h"

static void clear_process(void *data)
{
	struct process_sample *process = data;
	g_free(process->name);
	g_free(process->reason);
	g_array_unref(process->rows);
}

void sample_clear(struct sample *sample)
{
	g_free(sample->label);
	g_free(sample->reason);
	g_clear_pointer(&sample->processes, g_array_unref);
	*sample = (struct sample){0};
}

const struct process_sample *sample_add_process(struct sample *sample,
						struct process_sample process)
{
	sample->processes =
		sample->processes ?: ARRAY_WITH_CLEAR(struct process_sample, clear_process);
	if (process.status != SAMPLE_SKIPPED)
		memory_split_add(&sample->memory, &process.memory);
	if (process.status != SAMPLE_OK && !sample->reason) {
		sample->status = SAMPLE_PARTIAL;
		sample->reason =
			!sample->is_of_service
				? g_strdup(process.reason)
				: g_strdup_printf("%s[%u]%s: %s", process.name, process.pid,
						  process.status == SAMPLE_SKIPPED ? " is left out"
										   : "",
						  process.reason);
	}
	g_array_append_val(sample->processes, process);
	return &g_array_index(sample->processes, struct process_sample, sample->processes->len - 1);
}

GArray *sample_sum_rows(const struct sample *sample)
{
	GArray *sum = memory_rows_create();
	for (guint i = 0; sample->processes && i < sample->processes->len; i++)
		memory_rows_add(sum,
				g_array_index(sample->processes, struct process_sample, i).rows);
	return sum;
}

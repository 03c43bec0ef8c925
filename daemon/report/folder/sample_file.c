#include "report/folder/sample_file.h"

#include "report/csv/csv.h"
#include "report/text/text.h"

static const char *const status_names[] = {
	[SAMPLE_OK] = "ok",
	[SAMPLE_PARTIAL] = "partial",
	[SAMPLE_SKIPPED] = "skipped",
};

#define PART(name) #name, offsetof(struct memory_split, name)

/* New columns go last, for the scripts that count columns though they should not. */
static const struct {
	const char *name;
	size_t offset;
} parts[] = {
	{PART(objects)},
	{PART(allocated)},
	{PART(unreachable)},
	{PART(not_resident)},
	{PART(allocator_free)},
	{PART(allocator_overhead)},
	{PART(unexplained)},
	{PART(other)},
	{PART(rss)},
	{PART(free_returnable)},
	{PART(free_pinned)},
	{PART(typed)},
	{PART(owned)},
	{PART(pss)},
	{PART(processes)},
	{PART(threads)},
	{PART(mappings)},
	{PART(unreachable_not_resident)},
};

static uint64_t part_of(const struct sample *sample, size_t index)
{
	return G_STRUCT_MEMBER(uint64_t, &sample->memory, parts[index].offset);
}

void sample_file_append_header(GString *out)
{
	g_string_append(out, "sample,time,seconds,label,status,reason,method,pause_ms,census_ms,");
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		csv_add_text(out, parts[i].name);
	csv_add_text(out, "transferred");
	csv_end_row(out);
}

static void add_unless(bool is_unknown, GString *out, void (*add)(GString *, uint64_t),
		       uint64_t value)
{
	if (is_unknown)
		csv_add_text(out, NULL);
	else
		add(out, value);
}

/* The resident size needs no census, though it does need a link. Not every source tells the PSS. */
static bool is_known(const struct sample *sample, size_t index)
{
	size_t offset = parts[index].offset;
	if (offset == offsetof(struct memory_split, pss) ||
	    (offset == offsetof(struct memory_split, rss) && sample->status == SAMPLE_SKIPPED))
		return part_of(sample, index);
	return sample->status != SAMPLE_SKIPPED;
}

void sample_file_append_row(GString *out, const struct sample *sample)
{
	bool skipped = sample->status == SAMPLE_SKIPPED;
	csv_add_number(out, sample->number);
	csv_add_text(out, text_time(sample->realtime_ns).text);
	csv_add_seconds(out, sample->elapsed_ns);
	csv_add_text(out, sample->label);
	csv_add_text(out, status_names[sample->status]);
	csv_add_text(out, sample->reason);
	csv_add_text(out, sample->method);
	add_unless(skipped, out, csv_add_milliseconds, sample->pause_ns);
	add_unless(skipped, out, csv_add_milliseconds, sample->census_ns);
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		add_unless(!is_known(sample, i), out, csv_add_number, part_of(sample, i));
	add_unless(skipped, out, csv_add_number, sample->transferred);
	csv_end_row(out);
}

static json_t *milliseconds(uint64_t ns)
{
	uint64_t microseconds = ns / NS_PER_US;
	return json_real((double)microseconds / 1000);
}

json_t *sample_file_to_json(const struct sample *sample)
{
	json_t *object = json_pack(
		"{ss ss so so so so}", "time", text_time(sample->realtime_ns).text, "status",
		status_names[sample->status], "reason", text_to_json(sample->reason), "method",
		text_to_json(sample->method), "pause_ms", milliseconds(sample->pause_ns),
		"census_ms", milliseconds(sample->census_ns));
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		json_object_set_new(object, parts[i].name,
				    is_known(sample, i)
					    ? json_integer((json_int_t)part_of(sample, i))
					    : json_null());
	json_object_set_new(object, "transferred", json_integer((json_int_t)sample->transferred));
	return object;
}

void sample_file_append_processes(GString *out, const struct sample *sample)
{
	FOR_EACH_IN (const struct process_sample, process, sample->processes) {
		bool skipped = process->status == SAMPLE_SKIPPED;
		csv_add_number(out, sample->number);
		csv_add_seconds(out, sample->elapsed_ns);
		csv_add_number(out, process->pid);
		csv_add_text(out, process->name);
		csv_add_text(out, status_names[process->status]);
		csv_add_text(out, process->reason);
		add_unless(skipped, out, csv_add_number, process->memory.objects);
		add_unless(skipped, out, csv_add_number, process->memory.allocated);
		csv_add_number(out, process->memory.rss);
		add_unless(!process->memory.pss, out, csv_add_number, process->memory.pss);
		csv_end_row(out);
	}
}

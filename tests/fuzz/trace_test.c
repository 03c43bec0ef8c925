/* Any bytes as a trace file are refused or export as sound JSON, and add up in bounded memory. */
#include <jansson.h>
#include <string.h>

#include "census/span_totals.h"
#include "report/export/export.h"
#include "tests/support/fuzz.h"

#define TEXTS(texts) texts, sizeof(texts)

static void put(GString *file, enum trace_kind kind, const void *fixed, size_t size,
		const char *texts, size_t texts_size)
{
	size_t padding = -(size + texts_size) % TRACE_ALIGNMENT;
	struct trace_record record = {kind, sizeof(record) + size + texts_size + padding, 1};
	g_string_append_len(file, (const char *)&record, sizeof(record));
	g_string_append_len(file, fixed, (gssize)size);
	g_string_append_len(file, texts, (gssize)texts_size);
	while (padding--)
		g_string_append_c(file, '\0');
}

static void seed(GPtrArray *seeds)
{
	g_autoptr(GString) file = g_string_new_len(TRACE_MAGIC "\1\0\0\0\0\0\0\0", 16);
	struct trace_interval interval = {7, 5000, 300, 2};
	put(file, TRACE_ORIGIN, &interval.id, sizeof(uint64_t), "", 0);
	put(file, TRACE_PROCESS, "", 0, TEXTS("shop"));
	put(file, TRACE_THREAD, "", 0, TEXTS("worker"));
	put(file, TRACE_SITE, &(struct trace_site){2, 0}, sizeof(struct trace_site),
	    TEXTS("db\0query\0rows\0a=b,c"));
	put(file, TRACE_NOTE, &interval.id, sizeof(uint64_t), TEXTS("key\0value"));
	for (enum trace_kind kind = TRACE_SPAN; kind <= TRACE_TASK; kind++)
		put(file, kind, &interval, sizeof(interval), "", 0);
	put(file, TRACE_TOTALS, &(struct trace_totals){.count = 1}, sizeof(struct trace_totals), "",
	    0);
	put(file, TRACE_LOSSES, &(struct trace_losses){.errors = 1}, sizeof(struct trace_losses),
	    "", 0);
	put(file, TRACE_MARK, &interval.begin_ns, sizeof(uint64_t), TEXTS("deploy"));
	put(file, TRACE_OPEN, &interval, sizeof(interval), "", 0);
	put(file, TRACE_END, "", 0, "", 0);
	fuzz_add_seed(seeds, file->str, file->len);
}

static void add_up(void *totals, const struct trace_item *item)
{
	span_totals_add(totals, item);
}

static void feed(const uint8_t *bytes, size_t size)
{
	g_autoptr(GString) out = g_string_new(NULL);
	g_autoptr(GError) error = NULL;
	if (!export_trace(out, fuzz_file(bytes, size), &error)) {
		assert_non_null(error);
		return;
	}
	json_t *trace = json_loadb(out->str, out->len, 0, NULL);
	assert_true(json_is_array(json_object_get(trace, "traceEvents")));
	json_decref(trace);

	OWNED(span_totals) totals = span_totals_create();
	OWNED(trace_reader) reader = trace_reader_create(add_up, totals);
	size -= sizeof(struct trace_header);
	assert_true(trace_reader_feed(reader, bytes + sizeof(struct trace_header), size) <= size);
	span_totals_sort(totals);
}

FUZZ_TEST(any_trace_is_exported_or_refused, .seed = seed, .feed = feed, .rounds = 1500)

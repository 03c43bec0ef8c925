/*
 * One census of a run as a gzipped pprof profile, whose stacks are the paths that hold each key.
 * The few protobuf messages are encoded directly, and each step of a path becomes a function.
 */
#include "report/export/export.h"

#include <inttypes.h>
#include <zlib.h>

#include "report/folder/holders_file.h"
#include "report/folder/run_reader.h"
#include "report/text/message.h"
#include "report/text/text.h"

/* The fields that we write, from pprof's proto/profile.proto. */
enum field {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING_TABLE = 6,
	PROFILE_TIME_NANOS = 9,
	VALUE_TYPE_TYPE = 1,
	VALUE_TYPE_UNIT = 2,
	SAMPLE_LOCATION_ID = 1,
	SAMPLE_VALUE = 2,
	LOCATION_ID = 1,
	LOCATION_LINE = 4,
	LINE_FUNCTION_ID = 1,
	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
};

enum {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2,
	GZIP_WINDOW_BITS = MAX_WBITS + 16,
	GZIP_MEMORY_LEVEL = 8
};

struct profile {
	GString *bytes;
	GHashTable *frames; /* a text's frame has its index in the string table as its id */
	unsigned string_count;
};

static void put_varint(GString *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		g_string_append_c(out, (char)(value | 0x80));
	g_string_append_c(out, (char)value);
}

static void put_number(GString *out, enum field field, uint64_t value)
{
	put_varint(out, field << 3 | WIRE_VARINT);
	put_varint(out, value);
}

/* Takes over the string or message. */
static void put_bytes(GString *out, enum field field, GString *bytes)
{
	put_varint(out, field << 3 | WIRE_BYTES);
	put_varint(out, bytes->len);
	g_string_append_len(out, bytes->str, bytes->len);
	g_string_free(bytes, TRUE);
}

static GString *message_with(enum field field, uint64_t value)
{
	GString *message = g_string_new(NULL);
	put_number(message, field, value);
	return message;
}

/* pprof prints names to terminals as they are. */
static unsigned add_string(struct profile *profile, const char *text)
{
	GString *printable = g_string_new(NULL);
	text_append_printable(printable, text);
	put_bytes(profile->bytes, PROFILE_STRING_TABLE, printable);
	return profile->string_count++;
}

static void add_sample_type(struct profile *profile, const char *type, const char *unit)
{
	GString *message = message_with(VALUE_TYPE_TYPE, add_string(profile, type));
	put_number(message, VALUE_TYPE_UNIT, add_string(profile, unit));
	put_bytes(profile->bytes, PROFILE_SAMPLE_TYPE, message);
}

/* A function has no system name: given one, pprof would cut template arguments off its name. */
static unsigned frame_of(struct profile *profile, const char *text)
{
	unsigned id = GPOINTER_TO_UINT(g_hash_table_lookup(profile->frames, text));
	if (id)
		return id;
	id = add_string(profile, text);
	g_hash_table_insert(profile->frames, g_strdup(text), GUINT_TO_POINTER(id));
	GString *function = message_with(FUNCTION_ID, id),
		*location = message_with(LOCATION_ID, id);
	put_number(function, FUNCTION_NAME, id);
	put_bytes(profile->bytes, PROFILE_FUNCTION, function);
	put_bytes(location, LOCATION_LINE, message_with(LINE_FUNCTION_ID, id));
	put_bytes(profile->bytes, PROFILE_LOCATION, location);
	return id;
}

static void finish_sample(struct profile *profile, GString *sample, uint64_t count, uint64_t total)
{
	put_number(sample, SAMPLE_VALUE, count);
	put_number(sample, SAMPLE_VALUE, total);
	put_bytes(profile->bytes, PROFILE_SAMPLE, sample);
}

static uint64_t at_most(const json_t *object, const char *name, uint64_t limit)
{
	return MIN((uint64_t)json_integer_value(json_object_get(object, name)), limit);
}

/* A stack begins with its leaf. The key stands in for a path's last step, which is its object. */
static void add_key(struct profile *profile, struct census_row rest, const json_t *paths)
{
	unsigned leaf = frame_of(profile, rest.key);
	for (size_t i = 0; i < json_array_size(paths); i++) {
		const json_t *path = json_array_get(paths, i),
			     *steps = json_object_get(path, "steps");
		GString *sample = message_with(SAMPLE_LOCATION_ID, leaf);
		for (size_t step = json_array_size(steps); step-- > 1;) {
			const json_t *text =
				json_object_get(json_array_get(steps, step - 1), "text");
			put_number(sample, SAMPLE_LOCATION_ID,
				   frame_of(profile, json_string_value(text) ?: "?"));
		}
		uint64_t count = at_most(path, "count", rest.count);
		uint64_t total = at_most(path, "total", rest.total);
		finish_sample(profile, sample, count, total);
		rest.count -= count;
		rest.total -= total;
	}
	if (rest.count == 0 && rest.total == 0)
		return;
	GString *sample = message_with(SAMPLE_LOCATION_ID, leaf);
	put_number(sample, SAMPLE_LOCATION_ID, frame_of(profile, "(path not kept)"));
	finish_sample(profile, sample, rest.count, rest.total);
}

static const json_t *paths_of(const json_t *holders, const char *key)
{
	return json_object_get(holders_file_find(json_object_get(holders, "keys"), "key", key),
			       "paths");
}

static void add_time(struct profile *profile, const struct recorded_sample *sample)
{
	g_autoptr(GDateTime) time =
		sample ? g_date_time_new_from_iso8601(sample->texts[RECORDED_TIME], NULL) : NULL;
	if (time)
		put_number(profile->bytes, PROFILE_TIME_NANOS,
			   (uint64_t)g_date_time_to_unix(time) * NS_PER_SECOND);
}

/* All keys if the folder has them for that sample, and else its rows of the history. */
static struct census *read_census(const struct run_reader *run, uint64_t number, GError **error)
{
	OWNED(csv_reader) reader = run_reader_open_history(run, error);
	if (!reader)
		return NULL;
	OWNED(census) listed = census_create();
	int sample = csv_reader_column(reader, "sample"), key = csv_reader_column(reader, "key");
	int total = csv_reader_column(reader, "total"), count = csv_reader_column(reader, "count");
	while (csv_reader_next(reader)) {
		if (csv_reader_number(reader, sample) == number)
			census_add(listed,
				   &(struct census_row){.key = csv_reader_text(reader, key),
							.total = csv_reader_number(reader, total),
							.count = csv_reader_number(reader, count)});
	}
	if (!csv_reader_finish(reader, error))
		return NULL;
	OWNED(census) whole = run_reader_read_census(run, 0, 0, error);
	if (!whole)
		return NULL;
	return run_reader_is_census_of(whole, listed->rows) ? g_steal_pointer(&whole)
							    : g_steal_pointer(&listed);
}

static bool append_gzipped(GString *out, const GString *bytes, GError **error)
{
	z_stream stream = {.next_in = (Bytef *)bytes->str, .avail_in = bytes->len};
	int status = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
				  GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
	if (status == Z_OK) {
		size_t start = out->len;
		stream.avail_out = deflateBound(&stream, bytes->len);
		stream.next_out =
			(Bytef *)g_string_set_size(out, start + stream.avail_out)->str + start;
		status = deflate(&stream, Z_FINISH);
		g_string_truncate(out, start + stream.total_out);
		deflateEnd(&stream);
	}
	return status == Z_STREAM_END ||
	       error_set(error, ERROR_FAILED, "cannot compress the profile: %s", zError(status));
}

bool export_pprof(GString *out, const char *folder, GError **error)
{
	OWNED(run_reader) run = run_reader_open(folder, error);
	json_auto_t *holders = run ? run_reader_load_json(run, HOLDERS_FILE, error) : NULL;
	if (!holders)
		return false;
	/* Paths and sizes must be of one moment, and a run that was cut short has older paths. */
	const struct recorded_sample *latest = recorded_run_latest(run);
	uint64_t number = json_integer_value(json_object_get(holders, "sample"));
	if (latest && number == 0)
		number = latest->number;
	OWNED(census) census = read_census(run, number, error);
	if (!census)
		return false;
	if (latest && number != latest->number)
		message_say("the profile is of sample %" PRIu64 ", the last whose paths were kept",
			    number);

	g_autoptr(GString) bytes = g_string_new(NULL);
	g_autoptr(GHashTable) frames = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct profile profile = {.bytes = bytes, .frames = frames};
	add_string(&profile, "");
	add_sample_type(&profile, "inuse_objects", "count");
	add_sample_type(&profile, "inuse_space", "bytes");
	add_time(&profile, recorded_run_find_sample(run, number));
	for (size_t i = 0; i < census->rows->len; i++)
		add_key(&profile, *census_row(census, i),
			paths_of(holders, census_row(census, i)->key));
	return append_gzipped(out, bytes, error);
}

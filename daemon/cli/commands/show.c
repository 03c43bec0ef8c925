/* `show`: chooses objects by their key or their address, and prints what is in them. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/key_choice.h"
#include "cli/single_census.h"
#include "contents/exhibit.h"
#include "contents/typical.h"
#include "report/csv/csv.h"
#include "report/folder/json_out.h"
#include "report/folder/run_writer.h"
#include "report/text/holders_text.h"
#include "report/text/text.h"

enum {
	/* A longer name pushes only its own value to the right. */
	MAX_NAME_WIDTH = 32
};

static struct short_text spell_address(target_addr address)
{
	return text_printf("0x%" PRIx64, address);
}

static void append_fields(GString *out, const struct terminal *terminal,
			  const struct listing *listing)
{
	size_t width = 0;
	FOR_EACH_IN (const struct field, field, listing->fields)
		if (strlen(field->name) <= MAX_NAME_WIDTH)
			width = MAX(width, (size_t)g_utf8_strlen(field->name, -1));
	FOR_EACH_IN (const struct field, field, listing->fields) {
		int padding = (int)width - (int)g_utf8_strlen(field->name, -1);
		terminal_append(g_string_append(out, "  "), terminal, STYLE_FAINT, field->name);
		g_string_append_printf(out, "%*s  %s\n", MAX(padding, 0), "", field->value);
	}
	if (listing->is_cut)
		terminal_add_line(out, terminal, STYLE_FAINT, "  ...");
}

static void append_table(GString *out, const GPtrArray *exhibits)
{
	struct terminal terminal = terminal_of(STDOUT_FILENO);
	FOR_EACH_POINTER (const struct exhibit, exhibit, exhibits) {
		g_string_append(out, out->len ? "\n" : "");
		terminal_add_line(out, &terminal, STYLE_BOLD, "%s: %s, %s",
				  spell_address(exhibit->address).text, exhibit->key,
				  text_size(exhibit->size).text);
		holders_text_append_path(out, &terminal, exhibit->path);
		if (exhibit->listing->text)
			g_string_append_printf(out, "  %s\n", exhibit->listing->text);
		append_fields(out, &terminal, exhibit->listing);
	}
}

static void append_csv_row(GString *out, const struct exhibit *exhibit, const char *name,
			   const char *value)
{
	csv_add_text(out, spell_address(exhibit->address).text);
	csv_add_number(out, exhibit->size);
	csv_add_text(out, exhibit->key);
	csv_add_text(out, exhibit->path);
	csv_add_text(out, name);
	csv_add_text(out, value);
	csv_end_row(out);
}

static void append_csv(GString *out, const GPtrArray *exhibits)
{
	g_string_append(out, "address,size,key,path,name,value\n");
	FOR_EACH_POINTER (const struct exhibit, exhibit, exhibits) {
		if (exhibit->listing->text)
			append_csv_row(out, exhibit, NULL, exhibit->listing->text);
		FOR_EACH_IN (const struct field, field, exhibit->listing->fields)
			append_csv_row(out, exhibit, field->name, field->value);
	}
}

static json_t *fields_to_json(const struct listing *listing)
{
	json_t *fields = json_array();
	FOR_EACH_IN (const struct field, field, listing->fields)
		json_array_append_new(
			fields,
			json_pack("{ss ss ss* so*}", "name", field->name, "value", field->value,
				  "address", field->key ? spell_address(field->pointer).text : NULL,
				  "key", field->key ? text_to_json(field->key) : NULL));
	return fields;
}

static void append_json(GString *out, const GPtrArray *exhibits)
{
	json_t *objects = json_array();
	FOR_EACH_POINTER (const struct exhibit, exhibit, exhibits) {
		const struct listing *listing = exhibit->listing;
		bool has_fields = listing->fields->len || !listing->text;
		json_array_append_new(
			objects,
			json_pack("{ss sI so so ss* so* sb}", "address",
				  spell_address(exhibit->address).text, "size",
				  (json_int_t)exhibit->size, "key", text_to_json(exhibit->key),
				  "path", text_to_json(exhibit->path), "text", listing->text,
				  "fields", has_fields ? fields_to_json(listing) : NULL, "cut",
				  listing->is_cut));
	}
	json_out_document(out, json_pack("{si so}", "format_version", RUN_FORMAT_VERSION, "objects",
					 objects));
}

static bool parse_address(const char *word, target_addr *address)
{
	return g_ascii_strncasecmp(word, "0x", 2) == 0 &&
	       g_ascii_string_to_unsigned(word + 2, 16, 0, G_MAXUINT64, address, NULL);
}

static bool fail_at_address(const struct single_census *single, target_addr address, GError **error)
{
	const struct analysis *analysis = single->analysis;
	const struct mapping *mapping = image_find_mapping(analysis->image, address);
	const struct module *module = modules_find(analysis->image->modules, address);
	g_autofree char *why =
		module     ? g_strdup_printf("it is a part of %s", module_name(module))
		: !mapping ? g_strdup("nothing is mapped there")
		: !ranges_have(analysis->heap->claimed, address)
			? g_strdup("it is outside of the heap, as a stack is")
			: g_strdup_printf(
				  "that part of the heap is free%s",
				  source_process(single->source)->is_live
					  ? " now; to follow pointers in a heap that changes, show a snapshot"
					  : "");
	return error_set(error, ERROR_FAILED, "there is no object at %s: %s",
			 spell_address(address).text, why);
}

static GArray *choose_by_address(const struct single_census *single, target_addr address,
				 GError **error)
{
	object_id id = heap_find(single->analysis->heap, address);
	if (id == NO_OBJECT || !graph_counts(single->analysis->graph, id)) {
		fail_at_address(single, address, error);
		return NULL;
	}
	return g_array_append_val(ARRAY_OF(object_id), id);
}

static GArray *choose_by_key(const struct single_census *single, const struct options *options,
			     GError **error)
{
	g_autofree char *lister = key_choice_lister(options), *fields = options_joined_by(options);
	g_autoptr(GPtrArray) keys = key_choice_list(single->census);
	const char *key = key_choice_find(keys, options->arguments[1], lister, error);
	OWNED(selection)
	selection = key ? selection_create(&options->selection, single->analysis, error) : NULL;
	struct group_by by;
	if (!selection || !group_by_parse(fields, &by, error))
		return NULL;
	return typical_pick(single->analysis, selection_mark(selection, &by, key),
			    options->shown_count);
}

static GPtrArray *make_exhibits(const struct single_census *single, const struct options *options,
				GError **error)
{
	struct analysis *analysis = single->analysis;
	target_addr address = 0;
	g_autoptr(GArray) ids = parse_address(options->arguments[1], &address)
					? choose_by_address(single, address, error)
					: choose_by_key(single, options, error);
	if (!ids)
		return NULL;
	GPtrArray *exhibits = g_ptr_array_new_with_free_func((GDestroyNotify)exhibit_destroy);
	FOR_EACH_IN (const object_id, id, ids) {
		uint64_t from = address ? address - heap_address(analysis->heap, *id) : 0;
		g_ptr_array_add(exhibits, exhibit_create(analysis, *id, from));
	}
	return exhibits;
}

static bool check_arguments(const struct options *options, GError **error)
{
	if (g_file_test(options->arguments[0], G_FILE_TEST_IS_DIR))
		return error_set(
			error, ERROR_FAILED,
			"%s is a folder: a run's never holds the heap's contents, and a cgroup's is several heaps; give one process, a snapshot or a core file",
			options->arguments[0]);
	g_autofree char *lister = key_choice_lister(options);
	return options->arguments[1] ||
	       error_set(error, ERROR_USAGE, "show needs a KEY or an ADDRESS; %s", lister);
}

static int show(const struct options *options, GError **error)
{
	if (!check_arguments(options, error))
		return STATUS_FAILED;
	OWNED(single_census) single = single_census_take(options->arguments[0], options, error);
	if (!single || !analysis_has_room_for_forest(single->analysis, error))
		return STATUS_FAILED;
	g_autoptr(GPtrArray) exhibits = make_exhibits(single, options, error);
	if (!exhibits)
		return STATUS_FAILED;
	/* A runtime may have found that it lacks something to go by. */
	counting_say_notes(single->analysis);
	g_autoptr(GString) out = g_string_new(NULL);
	if (options->format == FORMAT_JSON)
		append_json(out, exhibits);
	else if (options->format == FORMAT_CSV)
		append_csv(out, exhibits);
	else
		append_table(out, exhibits);
	if (!command_print(out, error))
		return STATUS_FAILED;
	return single->sample.status == SAMPLE_OK ? STATUS_OK : STATUS_PARTIAL;
}

const struct command show_command = {
	.name = "show",
	.bit = FOR_SHOW,
	.arguments = "SOURCE KEY|ADDRESS",
	.min_arguments = 1,
	.max_arguments = 2,
	.summary = "print what is in a key's objects, or in one object",
	.description =
		"Picks typical objects of a key, or takes the one at an address, and prints each "
		"with its path and its fields. A pointer comes with its target's key, and its "
		"address can be shown in turn. A part of a key will do if only one has it. The "
		"output holds the program's data, and so may hold its secrets.",
	.example = "heapcensus show 4121 shop::Order\n"
		   "heapcensus show redis-server '32 B under server' -n 10\n"
		   "heapcensus show night.snapshot 0x55d0c0a012a0",
	.run = show,
};

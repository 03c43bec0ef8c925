/* `hints`: drafts a file of hints from the heap. Every line of it is a comment. */
#include "cli/command.h"
#include "cli/single_census.h"
#include "holders/hint_draft.h"
#include "report/text/text.h"

enum {
	LEAST_SHARE = 100 /* a field is listed if it holds one byte of the heap in this many */
};

/* Names come from the target, and a line end in one must not end the comment. */
G_GNUC_PRINTF(2, 3) static void add_comment(GString *out, const char *format, ...)
{
	g_autofree char *text = FORMATTED(format);
	text_append_printable(g_string_append(out, "# "), text);
	g_string_append_c(out, '\n');
}

static void append_field(GString *out, const struct drafted_field *field, uint64_t all_bytes)
{
	g_string_append_c(out, '\n');
	add_comment(out, "%s holds %s (%.1f%%), and points to %s.", field->place,
		    text_size(field->bytes).text, 100.0 * (double)field->bytes / (double)all_bytes,
		    text_objects(field->targets).text);
	if (!field->can_be_hinted)
		return add_comment(
			out,
			"A hint cannot name it like that. For an array of structs, start from their type; for a union, say which member is in use.");
	FOR_EACH_IN (const struct fitting, fitting, field->fittings)
		add_comment(out, "%s %s    # fits %u of %zu%s", field->place, fitting->meaning,
			    fitting->fits, field->tried,
			    fitting->confirmed ? "" : ", though nothing in them bears it out");
	add_comment(out, "%s as KEY    # if they have no type", field->place);
}

static int draft_hints(const struct options *options, GError **error)
{
	OWNED(single_census) single = single_census_take(options->arguments[0], options, error);
	if (!single || !analysis_has_room_for_forest(single->analysis, error))
		return STATUS_FAILED;
	uint64_t all_bytes = single->sample.memory.allocated;
	g_autoptr(GArray) fields =
		hint_draft_fields(analysis_forest(single->analysis), all_bytes / LEAST_SHARE);
	g_autoptr(GString) out = g_string_new(NULL);
	add_comment(out, "Hints for %s, drafted from its heap.",
		    source_process(single->source)->name);
	add_comment(out, "%s",
		    fields->len ? "A type that fits may still be wrong. Check it in the source, "
				  "take the # off its line, and pass this file with --hints."
				: "No field of the debug information holds as much as 1% of the "
				  "heap without a type.");
	FOR_EACH_IN (const struct drafted_field, field, fields)
		append_field(out, field, all_bytes);
	if (!command_print(out, error))
		return STATUS_FAILED;
	return single->sample.status == SAMPLE_OK ? STATUS_OK : STATUS_PARTIAL;
}

const struct command hints_command = {
	.name = "hints",
	.bit = FOR_HINTS,
	.arguments = "SOURCE",
	.min_arguments = 1,
	.max_arguments = 1,
	.summary = "draft a file of hints for what has no type",
	.description =
		"Lists the fields that hold much of the heap with no known type, such as a void *, "
		"each with the types that fit what it points to. All lines are commented out. With "
		"--hints, it drafts what that file still lacks.",
	.example = "heapcensus hints 4121 > my.hints\n"
		   "heapcensus census 4121 --hints my.hints",
	.run = draft_hints,
};

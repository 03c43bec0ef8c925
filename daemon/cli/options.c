#include "cli/options.h"

#include <getopt.h>
#include <string.h>

#include "base/quantity.h"
#include "census/history.h"
#include "report/text/text.h"

enum {
	MAX_OPTIONS = 128,
	ARGUMENT = 1, /* what getopt_long() returns for one, and for any long option */
	LONG_OPTION = 2,
};

static const struct {
	bool (*parse)(const char *text, uint64_t *value);
	const char *wanted;
} numbers[] = {
	[OPTION_COUNT] = {quantity_parse_count, "a whole number"},
	[OPTION_SIZE] = {quantity_parse_size, "a size, such as 4096, 64K, 1.5M or 2GiB"},
	[OPTION_TIME] = {quantity_parse_time, "a time, such as 10, 0.5, 500ms, 2m or 1h"},
};

static void *field_of(const struct options *options, const struct option_row *row)
{
	return (char *)options + row->field;
}

static bool is_list(const struct option_row *row)
{
	return row->type == OPTION_TEXTS || row->type == OPTION_PATHS;
}

static void add_to_list(char ***list, const char *text)
{
	size_t length = *list ? g_strv_length(*list) : 0;
	*list = g_renew(char *, *list, length + 2);
	(*list)[length] = (char *)text;
	(*list)[length + 1] = NULL;
}

static bool set_number(const struct option_row *row, const char *text, uint64_t *number,
		       GError **error)
{
	bool may_be_off = g_str_has_suffix(row->value, "|off");
	if (may_be_off && strcmp(text, "off") == 0) {
		*number = 0;
		return true;
	}
	const char *or_off = may_be_off ? ", or off" : "";
	uint64_t limit;
	if (!numbers[row->type].parse(text, number))
		return error_set(error, ERROR_USAGE, "--%s cannot be \"%s\"; give %s%s", row->name,
				 text, numbers[row->type].wanted, or_off);
	if (row->min && numbers[row->type].parse(row->min, &limit) && *number < limit)
		return error_set(error, ERROR_USAGE, "--%s cannot be %s; give at least %s%s",
				 row->name, text, row->min, or_off);
	if (row->max && numbers[row->type].parse(row->max, &limit) && *number > limit)
		return error_set(error, ERROR_USAGE, "--%s cannot be %s; give at most %s%s",
				 row->name, text, row->max, or_off);
	return true;
}

static bool set_choice(const struct option_row *row, const char *text, unsigned *choice,
		       GError **error)
{
	g_auto(GStrv) choices = g_strsplit(row->value, "|", -1);
	for (*choice = 0; choices[*choice]; ++*choice)
		if (g_ascii_strcasecmp(choices[*choice], text) == 0)
			return true;
	g_autofree char *list = g_strjoinv(", ", choices);
	return error_set(error, ERROR_USAGE, "--%s cannot be \"%s\"; give one of: %s", row->name,
			 text, list);
}

static bool set(struct options *options, const struct option_row *row, const char *text,
		GError **error)
{
	void *field = field_of(options, row);
	if (!*text)
		return error_set(error, ERROR_USAGE, "--%s cannot be empty; give %s", row->name,
				 row->value);
	if (row->check && !row->check(text, error))
		return false;
	if (row->type >= OPTION_COUNT)
		return set_number(row, text, field, error);
	if (row->type == OPTION_CHOICE)
		return set_choice(row, text, field, error);
	if (is_list(row))
		add_to_list(field, text);
	else
		*(const char **)field = text;
	return true;
}

/* `name` is as typed, with its dashes. */
static const struct option_row *find(const char *name, unsigned commands)
{
	for (const struct option_row *row = options_table; row->name; row++)
		if (row->commands & commands &&
		    (name[1] == '-' ? strcmp(name + 2, row->name) == 0 : name[1] == row->letter))
			return row;
	return NULL;
}

static bool fail_unknown(const char *command, unsigned bit, const char *word, GError **error)
{
	g_autofree char *name = g_strndup(word, word[1] == '-' ? strcspn(word, "=") : 2);
	if (find(name, bit))
		return error_set(error, ERROR_USAGE, "%s takes no value; drop \"%s\"", name,
				 word + strlen(name) + (word[strlen(name)] == '='));
	if (find(name, ~0U))
		return error_set(error, ERROR_USAGE,
				 "%s does not apply to %s; see \"heapcensus %s --help\"", name,
				 command, command);
	const char *typed = word + strspn(word, "-");
	for (const struct option_row *row = options_table; row->name; row++)
		if (row->commands & bit && strncmp(typed, row->name, 3) == 0)
			return error_set(error, ERROR_USAGE,
					 "there is no option %s; did you mean --%s?", name,
					 row->name);
	return error_set(error, ERROR_USAGE, "there is no option %s; see \"heapcensus %s --help\"",
			 name, command);
}

/* In getopt's form. `names` is zeroed, and has room for all. */
static char *list_options(unsigned command, struct option *names)
{
	/* With "+" the first argument ends the options, and with "-" arguments are returned too. */
	GString *letters = g_string_new(command == FOR_RUN ? "+:" : "-:");
	for (const struct option_row *row = options_table; row->name; row++) {
		if (!(row->commands & command))
			continue;
		*names++ = (struct option){row->name, row->type != OPTION_FLAG, NULL, LONG_OPTION};
		if (row->letter)
			g_string_append_printf(
				letters, row->type == OPTION_FLAG ? "%c" : "%c:", row->letter);
	}
	return g_string_free(letters, FALSE);
}

bool options_parse(struct options *options, unsigned command, char **words, GError **error)
{
	*options = (struct options){.arguments = g_new0(char *, 1)};
	for (const struct option_row *row = options_table; row->name; row++)
		if (row->type >= OPTION_COUNT)
			*(uint64_t *)field_of(options, row) = OPTION_UNSET;
	for (const struct option_row *row = options_table; row->name; row++)
		if (row->preset && !set(options, row, row->preset, error))
			return false;

	struct option names[MAX_OPTIONS] = {0};
	g_autofree char *letters = list_options(command, names);
	int count = (int)g_strv_length(words);
	optind = 0;
	for (int at = 1, found; (found = getopt_long(count, words, letters, names, NULL)) != -1;
	     at = optind) {
		if (found == ARGUMENT) {
			add_to_list(&options->arguments, optarg);
			continue;
		}
		/* It is looked up as typed, since an abbreviation would break with the next new
		 * option. */
		const char *word = words[at];
		g_autofree char *name = g_strndup(word, word[1] == '-' ? strcspn(word, "=") : 2);
		const struct option_row *row = found == '?' ? NULL : find(name, command);
		if (!row)
			return fail_unknown(words[0], command, word, error);
		if (row->type == OPTION_FLAG)
			*(bool *)field_of(options, row) = true;
		else if (found == ':' ||
			 (optarg == words[at + 1] && g_str_has_prefix(optarg, "--")))
			return error_set(error, ERROR_USAGE, "%s needs a value; write %s %s", name,
					 name, row->value);
		else if (!set(options, row, optarg + (optarg == word + 2 && *optarg == '='), error))
			return false;
	}
	while (optind < count)
		add_to_list(&options->arguments, words[optind++]);
	return true;
}

void options_release(struct options *options)
{
	g_clear_pointer(&options->arguments, g_free);
	for (const struct option_row *row = options_table; row->name; row++)
		if (is_list(row))
			g_clear_pointer((char ***)field_of(options, row), g_free);
}

struct source_options options_for_source(const struct options *options)
{
	return (struct source_options){
		.pause = options->pause,
		.max_pause_ns = options->max_pause_ns,
		.via = options->via,
		.stub_path = options->stub,
		.psk_file = options->psk_file,
		.debug_paths = (const char *const *)options->debug_dirs,
		.jobs = options_for_analysis(options).jobs,
		.outside = options->outside,
		.tree = options->tree,
	};
}

struct analysis_options options_for_analysis(const struct options *options)
{
	return (struct analysis_options){
		.jobs = options->jobs == OPTION_UNSET ? 0 : (unsigned)options->jobs,
		.spares_collections = options->no_major_gc,
		.has_full_keys = options->format == FORMAT_GHC_DEBUG,
		.names.hints_path = options->hints,
	};
}

char *options_joined_by(const struct options *options)
{
	return options->by ? g_strjoinv(",", options->by) : g_strdup("type");
}

unsigned options_top(const struct options *options, unsigned preset)
{
	return options->top == OPTION_UNSET ? preset : (unsigned)options->top;
}

/* NULL if the option has no value. */
static json_t *value_to_json(const struct option_row *row, const void *field)
{
	if (row->type == OPTION_FLAG)
		return json_boolean(*(const bool *)field);
	if (row->type == OPTION_CHOICE) {
		g_auto(GStrv) choices = g_strsplit(row->value, "|", -1);
		return json_string(choices[*(const unsigned *)field]);
	}
	if (row->type >= OPTION_COUNT) {
		uint64_t number = *(const uint64_t *)field;
		if (number == OPTION_UNSET)
			return NULL;
		if (row->type != OPTION_TIME)
			return json_integer((json_int_t)number);
		return number ? json_real((double)number / NS_PER_SECOND) : json_null();
	}
	void *value = *(void *const *)field;
	if (!value)
		return NULL;
	return is_list(row) ? text_list_to_json(value) : text_to_json(value);
}

/* The options that the command takes and that have a value, as run.json shows them. */
static json_t *options_to_json(const struct options *options, unsigned command)
{
	json_t *object = json_object();
	for (const struct option_row *row = options_table; row->name; row++) {
		if (!(row->commands & command) || row->field == offsetof(struct options, help))
			continue;
		json_t *value = value_to_json(row, field_of(options, row));
		if (value)
			json_object_set_new(object, row->name, value);
	}
	return object;
}

struct run_options options_for_run(const struct options *options, unsigned command)
{
	return (struct run_options){
		.command = command == FOR_RUN ? "run" : "attach",
		.target = options->arguments[0],
		.source = options_for_source(options),
		.analysis = options_for_analysis(options),
		.selection = options->selection,
		.interval_ns = options->interval_ns,
		.count = options->count,
		.duration_ns = options->duration_ns,
		.output = options->output,
		.http = options->http,
		.snapshot_above = options->snapshot_above,
		.follow = options->follow,
		.by = options->by,
		.top = options_top(options, HISTORY_DEFAULT_TOP),
		.as_given = options_to_json(options, command),
	};
}

#include "types/hints/parse.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/text_file.h"
#include "types/type.h"
#include "types/type_name.h"

enum {
	MAX_FILE_SIZE = 1 << 20,
	MAX_STEPS = 16,
	MAX_STARS = 8
};

struct parser {
	const char *path;
	unsigned line, count;
	const char *at;
	GError **error;
};

static void clear_condition(void *data)
{
	struct hint_condition *condition = data;
	g_free(condition->field);
	g_free(condition->value);
}

static struct hint *new_hint(struct parser *parser)
{
	struct hint *hint = g_new0(struct hint, 1);
	hint->number = parser->count++;
	hint->line = parser->line;
	hint->conditions = ARRAY_WITH_CLEAR(struct hint_condition, clear_condition);
	hint->next = g_ptr_array_new_with_free_func((GDestroyNotify)hints_destroy);
	return hint;
}

void hints_destroy(struct hint *hints)
{
	if (hints->meaning) {
		g_free(hints->meaning->type);
		g_array_unref(hints->meaning->conditions);
		g_free(hints->meaning->length);
		g_free(hints->meaning->key);
	}
	g_free(hints->meaning);
	g_free(hints->owner);
	g_free(hints->field);
	g_array_unref(hints->conditions);
	g_ptr_array_unref(hints->next);
	g_free(hints);
}

static void skip_spaces(struct parser *parser)
{
	parser->at += strspn(parser->at, " \t");
}

static bool expected(struct parser *parser, const char *what)
{
	skip_spaces(parser);
	if (!*parser->at)
		return error_set(parser->error, ERROR_USAGE,
				 "%s:%u: expected %s at the end of the line", parser->path,
				 parser->line, what);
	g_autofree char *rest =
		g_utf8_substring(parser->at, 0, MIN(g_utf8_strlen(parser->at, -1), 24));
	return error_set(parser->error, ERROR_USAGE, "%s:%u: expected %s before \"%s\"",
			 parser->path, parser->line, what, rest);
}

static bool is_name_part(char c)
{
	return g_ascii_isalnum(c) || c == '_' || c == '$' || c & 0x80;
}

static bool take(struct parser *parser, const char *token)
{
	skip_spaces(parser);
	size_t length = strlen(token);
	if (strncmp(parser->at, token, length) != 0 ||
	    (is_name_part(*token) && is_name_part(parser->at[length])))
		return false;
	parser->at += length;
	return true;
}

static bool take_word(struct parser *parser, GString *text)
{
	skip_spaces(parser);
	size_t before = text->len;
	while (is_name_part(*parser->at))
		g_string_append_c(text, *parser->at++);
	return text->len > before;
}

static void take_template_arguments(struct parser *parser, GString *text)
{
	for (int depth = 0; *parser->at && (depth || *parser->at == '<'); parser->at++) {
		depth += (*parser->at == '<') - (*parser->at == '>');
		g_string_append_c(text, *parser->at);
	}
}

/* A word with its scopes and template arguments, or one of C's scalars of several words. */
static char *take_type_name(struct parser *parser)
{
	static const char *const ignored[] = {"const", "struct", "union", "class", "enum"};
	static const char *const scalar_words[] = {"unsigned", "signed", "short", "long",
						   "char",     "int",    "double"};
	g_autoptr(GString) text = g_string_new(NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(ignored); i++)
		take(parser, ignored[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(scalar_words); i++)
		while (take(parser, scalar_words[i]))
			g_string_append_printf(text, "%s%s", text->len ? " " : "", scalar_words[i]);
	for (bool more = !text->len; more;) {
		if (take(parser, "(anonymous namespace)"))
			g_string_append(text, "(anonymous namespace)");
		else if (!take_word(parser, text))
			return NULL;
		take_template_arguments(parser, text);
		more = take(parser, "::");
		g_string_append(text, more ? "::" : "");
	}
	return type_name_simplify(text->str);
}

static char *take_field(struct parser *parser)
{
	g_autoptr(GString) text = g_string_new(NULL);
	for (;;) {
		if (!take_word(parser, text))
			return NULL;
		while (take(parser, "[]"))
			g_string_append(text, "[]");
		if (!take(parser, "."))
			return g_strdup(text->str);
		g_string_append_c(text, '.');
	}
}

static bool take_number(struct parser *parser, uint64_t *number)
{
	skip_spaces(parser);
	if (!g_ascii_isdigit(*parser->at))
		return false;
	char *end;
	errno = 0;
	*number = g_ascii_strtoull(parser->at, &end, 0);
	if (errno || is_name_part(*end))
		return false;
	parser->at = end;
	return true;
}

static bool parse_conditions(struct parser *parser, GArray *conditions)
{
	do {
		g_array_set_size(conditions, conditions->len + 1);
		struct hint_condition *condition =
			&g_array_index(conditions, struct hint_condition, conditions->len - 1);
		if (!(condition->field = take_field(parser)))
			return expected(parser, "the name of a field");
		condition->is_negated = take(parser, "!=");
		condition->is_mask = !condition->is_negated && take(parser, "&");
		if (!condition->is_negated && !condition->is_mask && !take(parser, "=="))
			return expected(parser, "== or != or &");
		g_autoptr(GString) value = g_string_new(take(parser, "-") ? "-" : "");
		if (!take_word(parser, value))
			return expected(parser, "a number or an enumerator");
		condition->value = g_strdup(value->str);
	} while (take(parser, ","));
	return take(parser, "]") || expected(parser, "a comma or ]");
}

static bool parse_step(struct parser *parser, struct hint *step)
{
	if (!(step->owner = take_type_name(parser)))
		return expected(parser, "the name of a type or a global");
	while (take(parser, "[]"))
		step->elements++;
	if (step->elements)
		return !take(parser, ".") ||
		       error_set(
			       parser->error, ERROR_USAGE,
			       "%s:%u: for a field of %s's elements, write their type in place of the array, as in TYPE.FIELD",
			       parser->path, parser->line, step->owner);
	if (take(parser, "[") && !parse_conditions(parser, step->conditions))
		return false;
	if (!take(parser, "."))
		return true;
	if (!(step->field = take_field(parser)))
		return expected(parser, "the name of a field");
	for (; g_str_has_suffix(step->field, "[]"); step->elements++)
		step->field[strlen(step->field) - 2] = '\0';
	return true;
}

static bool parse_option(struct parser *parser, struct hint_meaning *meaning)
{
	enum {
		MAX_HEADER = 1 << 20
	};
	uint64_t past;
	if (!meaning->past && take(parser, "offset")) {
		if (take(parser, "any"))
			meaning->past = LEAD_PAST_ANY;
		else if (take_number(parser, &past) && past <= MAX_HEADER)
			meaning->past = (int64_t)past;
		else
			return expected(parser, "a header's size in bytes, or \"any\",");
	} else if (!meaning->tag_bits && take(parser, "tag")) {
		return take_number(parser, &meaning->tag_bits) ||
		       expected(parser, "a mask of the tag's bits, such as 0x7,");
	} else if (meaning->is_pool && !meaning->stride && take(parser, "stride")) {
		return (take_number(parser, &meaning->stride) && meaning->stride &&
			meaning->stride <= MAX_HEADER) ||
		       expected(parser, "the distance between items in bytes");
	} else if (!meaning->length && take(parser, "length")) {
		return (meaning->length = take_field(parser)) ||
		       expected(parser, "the name of a field");
	} else if (take(parser, "as")) {
		meaning->key = g_strstrip(g_strdup(parser->at));
		parser->at += strlen(parser->at);
		return *meaning->key || expected(parser, "a key");
	} else {
		return expected(parser, "offset, tag, length or as");
	}
	return true;
}

static bool is_at_option(struct parser parser)
{
	return take(&parser, "offset") || take(&parser, "tag") || take(&parser, "length") ||
	       take(&parser, "as");
}

static bool parse_meaning(struct parser *parser, struct hint_meaning *meaning)
{
	meaning->is_pool = take(parser, "holds");
	if (meaning->is_pool || take(parser, "=")) {
		if (!(meaning->type = take_type_name(parser)))
			return expected(parser, "the name of a type");
		if (take(parser, "[") && !parse_conditions(parser, meaning->conditions))
			return false;
		meaning->stars = meaning->is_pool;
		while (!meaning->is_pool && meaning->stars < MAX_STARS && take(parser, "*"))
			meaning->stars++;
	} else if (*parser->at && !is_at_option(*parser)) {
		return expected(parser, "= or ->");
	}
	for (skip_spaces(parser); *parser->at; skip_spaces(parser))
		if (!parse_option(parser, meaning))
			return false;
	if (meaning->length && (meaning->past || meaning->tag_bits))
		return error_set(parser->error, ERROR_USAGE,
				 "%s:%u: a length cannot go with an offset or a tag; leave one out",
				 parser->path, parser->line);
	if (meaning->is_pool && (meaning->length || meaning->tag_bits || meaning->past < 0))
		return error_set(parser->error, ERROR_USAGE,
				 "%s:%u: a pool takes only an offset in bytes, a stride and a key",
				 parser->path, parser->line);
	if (meaning->length && meaning->conditions->len)
		return error_set(
			parser->error, ERROR_USAGE,
			"%s:%u: a length cannot go with a condition on the type; leave one out",
			parser->path, parser->line);
	return true;
}

static bool is_same_step(const struct hint *a, const struct hint *b)
{
	if (strcmp(a->owner, b->owner) != 0 || g_strcmp0(a->field, b->field) != 0 ||
	    a->elements != b->elements || a->conditions->len != b->conditions->len)
		return false;
	for (guint i = 0; i < a->conditions->len; i++) {
		const struct hint_condition *x =
			&g_array_index(a->conditions, struct hint_condition, i);
		const struct hint_condition *y =
			&g_array_index(b->conditions, struct hint_condition, i);
		if (strcmp(x->field, y->field) != 0 || strcmp(x->value, y->value) != 0 ||
		    x->is_negated != y->is_negated || x->is_mask != y->is_mask)
			return false;
	}
	return true;
}

/* Takes over the step. */
static struct hint *attach(struct hint *parent, struct hint *step)
{
	for (guint i = 0; i < parent->next->len; i++) {
		if (is_same_step(parent->next->pdata[i], step)) {
			hints_destroy(step);
			return parent->next->pdata[i];
		}
	}
	g_ptr_array_add(parent->next, step);
	return step;
}

static bool parse_line(struct parser *parser, struct hint *hint)
{
	unsigned steps = 0;
	do {
		struct hint *step = new_hint(parser);
		if (!parse_step(parser, step)) {
			hints_destroy(step);
			return false;
		}
		hint = attach(hint, step);
	} while (++steps < MAX_STEPS && take(parser, "->"));
	if (hint->meaning)
		return error_set(parser->error, ERROR_USAGE,
				 "%s:%u: line %u has a hint for the same place; remove one of them",
				 parser->path, parser->line, hint->line);
	hint->line = parser->line;
	hint->meaning = g_new0(struct hint_meaning, 1);
	hint->meaning->conditions = ARRAY_WITH_CLEAR(struct hint_condition, clear_condition);
	skip_spaces(parser);
	if (!*parser->at && !hint->conditions->len)
		return expected(parser, "= and a type");
	return parse_meaning(parser, hint->meaning);
}

/* With plain spaces, line ends and arrows, whatever an editor made of them. NULL if not text. */
static char *plain_text(const char *path, const char *data, size_t size)
{
	static const char *const replacements[][2] = {
		{"\ufeff", ""}, {"\u00a0", " "}, {"\r\n", "\n"}, {"\r", "\n"}, {"→", "->"},
	};
	g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
	g_autoptr(GBytes) utf8 = text_file_decode(path, bytes, false, NULL);
	if (!utf8)
		return NULL;
	GString *text =
		g_string_new_len(g_bytes_get_data(utf8, NULL), (gssize)g_bytes_get_size(utf8));
	for (size_t i = 0; i < G_N_ELEMENTS(replacements); i++)
		g_string_replace(text, replacements[i][0], replacements[i][1], 0);
	return g_string_free(text, FALSE);
}

struct hint *hints_parse(const char *path, const char *text, size_t size, GError **error)
{
	g_autofree char *decoded = size <= MAX_FILE_SIZE ? plain_text(path, text, size) : NULL;
	if (!decoded) {
		error_set(error, ERROR_USAGE, "%s is not a file of hints, which is a short text",
			  path);
		return NULL;
	}
	struct parser parser = {.path = path, .error = error};
	struct hint *root = new_hint(&parser);
	for (char *rest = decoded, *line; (line = strsep(&rest, "\n"));) {
		parser.line++;
		line[strcspn(line, "#")] = '\0';
		parser.at = g_strstrip(line);
		if (*parser.at && !parse_line(&parser, root)) {
			hints_destroy(root);
			return NULL;
		}
	}
	return root;
}

struct hint *hints_read(const char *path, GError **error)
{
	FILE *file = fopen(path, "re");
	g_autoptr(GString) text = g_string_sized_new(MAX_FILE_SIZE + 1);
	size_t size = file ? fread(text->str, 1, MAX_FILE_SIZE + 1, file) : 0;
	bool is_read = (file && !ferror(file)) ||
		       error_set_errno(error, "cannot read the hints in %s", path);
	if (file)
		fclose(file);
	return is_read ? hints_parse(path, text->str, size, error) : NULL;
}

#include "types/type_name.h"

#include <libiberty/demangle.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
	MAX_NESTING = 64
};

/* Whole words, the longest first. */
static const struct respelling {
	const char *from, *to;
} respellings[] = {
	{"std::__cxx11::", "std::"},
	{"std::__1::", "std::"},
	{"long long unsigned int", "unsigned long long"},
	{"long long int", "long long"},
	{"long unsigned int", "unsigned long"},
	{"long int", "long"},
	{"short unsigned int", "unsigned short"},
	{"short int", "short"},
	{"__int128 unsigned", "unsigned __int128"},
	{"alloc::rc::RcBox", "alloc::rc::RcInner"}, /* its name in later releases */
	{"{anonymous}", "(anonymous namespace)"},
};

/* Defaults of any template. These are prefixes. */
static const char *const plain_defaults[] = {
	"std::allocator<",
	"(__gnu_cxx::_Lock_policy)2",
	"__gnu_cxx::_S_atomic",
	"alloc::alloc::Global",
	"std::collections::hash::map::RandomState",
	"std::hash::random::RandomState",
};

/* Defaults of the standard library's templates, when their argument is that template's first. */
static const char *const dependent_defaults[] = {
	"std::less", "std::hash", "std::equal_to", "std::char_traits", "std::default_delete",
};

static bool is_word_part(char c)
{
	return g_ascii_isalnum(c) || c == '_';
}

/* The first of `stops` that is outside of all brackets, or the text's end. */
static const char *find_outside(const char *text, const char *end, const char *stops)
{
	int depth = 0;
	for (; text < end; text++) {
		if (text[0] == '-' && text + 1 < end && text[1] == '>')
			text++;
		else if (depth == 0 && strchr(stops, *text))
			break;
		else
			depth += !!strchr("<([{", *text) - !!strchr(">)]}", *text);
	}
	return text;
}

static bool is_default(const char *argument, const char *first)
{
	for (size_t i = 0; i < G_N_ELEMENTS(plain_defaults); i++)
		if (g_str_has_prefix(argument, plain_defaults[i]))
			return true;
	for (size_t i = 0; i < G_N_ELEMENTS(dependent_defaults); i++) {
		if (type_name_is(argument, dependent_defaults[i])) {
			g_autofree char *inner = type_name_argument(argument, 0);
			return g_strcmp0(inner, first) == 0;
		}
	}
	return false;
}

static void simplify(const char *text, const char *end, GString *out, unsigned depth);

/* "long const*" becomes "const long*", and "3ul" becomes "3". */
static char *simplify_argument(const char *text, const char *end, unsigned depth)
{
	static const char qualifier[] = " const";
	while (text < end && *text == ' ')
		text++;
	GString *out = g_string_new(NULL);
	simplify(text, end, out, depth);
	size_t base = find_outside(out->str, out->str + out->len, "*&") - out->str;
	size_t length = strlen(qualifier);
	if (base > length && memcmp(out->str + base - length, qualifier, length) == 0)
		g_string_prepend(g_string_erase(out, (gssize)(base - length), (gssize)length),
				 "const ");
	size_t digits = strspn(out->str, "-0123456789");
	if (digits && digits + strspn(out->str + digits, "uUlL") == out->len)
		g_string_truncate(out, digits);
	return g_string_free(out, FALSE);
}

/* `text` follows a '<'. Returns what follows its '>'. */
static const char *simplify_arguments(const char *text, const char *end, GString *out,
				      unsigned depth)
{
	g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func(g_free);
	for (bool more = true; more;) {
		const char *stop = find_outside(text, end, ",>");
		g_ptr_array_add(arguments, simplify_argument(text, stop, depth));
		more = stop < end && *stop == ',';
		text = stop + (stop < end);
	}
	while (arguments->len > 1 &&
	       is_default(arguments->pdata[arguments->len - 1], arguments->pdata[0]))
		g_ptr_array_set_size(arguments, (gint)arguments->len - 1);
	if (g_str_has_suffix(out->str, "std::basic_string") && arguments->len == 1 &&
	    strcmp(arguments->pdata[0], "char") == 0) {
		g_string_append(g_string_truncate(out, out->len - strlen("basic_string")),
				"string");
		return text;
	}
	for (guint i = 0; i < arguments->len; i++)
		g_string_append(g_string_append(out, i ? ", " : "<"), arguments->pdata[i]);
	g_string_append_c(out, '>');
	return text;
}

static const struct respelling *find_respelling(const char *text, const char *end)
{
	for (size_t i = 0; i < G_N_ELEMENTS(respellings); i++) {
		const char *from = respellings[i].from;
		size_t length = *from == *text ? strlen(from) : SIZE_MAX;
		if (length <= (size_t)(end - text) && memcmp(text, from, length) == 0 &&
		    !(is_word_part(from[length - 1]) && is_word_part(text[length])))
			return &respellings[i];
	}
	return NULL;
}

/* C++ compilers disagree on the space in "char *" and "void (int)". Rust's spaces all stay. */
static bool is_spare_space(const char *text, const char *end, const GString *out)
{
	if (text + 1 == end)
		return true;
	if (!out->len || !strchr("*&([", text[1]) || strchr(",;+=", out->str[out->len - 1]))
		return false;
	static const char *const rust_words[] = {"mut", "*const", "dyn", "->"};
	for (size_t i = 0; i < G_N_ELEMENTS(rust_words); i++)
		if (g_str_has_suffix(out->str, rust_words[i]))
			return false;
	return true;
}

static void simplify(const char *text, const char *end, GString *out, unsigned depth)
{
	while (text < end) {
		bool starts_word = !out->len || !is_word_part(out->str[out->len - 1]);
		const struct respelling *respelling =
			starts_word ? find_respelling(text, end) : NULL;
		if (respelling) {
			g_string_append(out, respelling->to);
			text += strlen(respelling->from);
		} else if (*text == '<' && depth < MAX_NESTING) {
			text = simplify_arguments(text + 1, end, out, depth + 1);
		} else if (*text == '[' && g_str_has_prefix(text, "[abi:")) {
			text = find_outside(text + 1, end, "]") + 1;
		} else if (*text == ' ' && is_spare_space(text, end, out)) {
			text++;
		} else {
			g_string_append_c(out, *text++);
		}
	}
}

char *type_name_simplify(const char *name)
{
	GString *out = g_string_new(NULL);
	simplify(name, name + strlen(name), out, 0);
	return g_string_free(out, FALSE);
}

char *type_name_demangle(const char *mangled)
{
	char *plain = cplus_demangle_v3(mangled, DMGL_TYPES | DMGL_PARAMS | DMGL_ANSI);
	char *name = plain ? type_name_simplify(plain) : NULL;
	free(plain);
	return name;
}

const char *type_name_last_part(const char *name)
{
	const char *end = name + strlen(name);
	for (const char *colon; (colon = find_outside(name, end, ":")) < end;)
		name = colon + 1;
	return name;
}

bool type_name_is(const char *name, const char *stem)
{
	size_t length = strlen(stem);
	if (strncmp(name, stem, length) != 0)
		return false;
	if (name[length] != '<')
		return !name[length];
	const char *end = name + strlen(name);
	return find_outside(name + length + 1, end, ">") + 1 == end;
}

char *type_name_argument(const char *name, unsigned index)
{
	const char *end = name + strlen(name), *start = strchr(name, '<');
	for (; start && start < end && *start != '>'; index--) {
		const char *stop = find_outside(++start, end, ",>");
		if (!index)
			return g_strstrip(g_strndup(start, stop - start));
		start = stop;
	}
	return NULL;
}

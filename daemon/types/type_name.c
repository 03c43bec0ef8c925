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
	{"boost::multi_index::multi_index_container", "boost::multi_index_container"},
	{"boost::unordered::unordered_", "boost::unordered_"},
	{"boost::container::dtl::pair", "std::pair"},
	{"hash_internal::Hash", "Hash"}, /* absl::Hash */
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
	"absl::container_internal::StringHash",
	"absl::container_internal::StringEq",
	"absl::container_internal::HashEq<",
};

/* Defaults of libraries' templates, when their argument is that template's first. */
static const char *const dependent_defaults[] = {
	"std::less",           "std::hash",  "std::equal_to", "std::char_traits",
	"std::default_delete", "absl::Hash", "boost::hash",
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

/* A library's template whose last argument is an allocator of its first, or of pairs with that. */
static bool ends_with_allocator(const char *stem, const GPtrArray *arguments)
{
	if (!g_str_has_prefix(stem, "std::") && !g_str_has_prefix(stem, "absl::") &&
	    !g_str_has_prefix(stem, "boost::"))
		return false;
	const char *last = arguments->pdata[arguments->len - 1], *inner = strchr(last, '<');
	return arguments->len > 1 && inner && g_strstr_len(last, inner - last, "llocator") &&
	       strstr(inner, arguments->pdata[0]);
}

/* `out` ends with the template's name. */
static void drop_defaults(GString *out, GPtrArray *arguments)
{
	size_t start = out->len;
	while (start && (is_word_part(out->str[start - 1]) || out->str[start - 1] == ':'))
		start--;
	if (ends_with_allocator(out->str + start, arguments)) {
		g_autofree char *allocator = g_ptr_array_steal_index(arguments, arguments->len - 1);
		if (g_str_has_prefix(allocator, "std::pmr::") &&
		    g_str_has_prefix(out->str + start, "std::") && out->str[start + 5] != '_')
			g_string_insert(out, (gssize)(start + strlen("std::")), "pmr::");
	}
	const char *stem = out->str + start;
	/* Its list of indices runs to thousands of characters. */
	if (strcmp(stem, "boost::multi_index_container") == 0)
		g_ptr_array_set_size(arguments, 1);
	bool defaults_to_void = g_str_has_prefix(stem, "boost::container::");
	while (arguments->len > 1) {
		const char *last = arguments->pdata[arguments->len - 1];
		if (!is_default(last, arguments->pdata[0]) &&
		    !(defaults_to_void && strcmp(last, "void") == 0))
			break;
		g_ptr_array_set_size(arguments, (gint)arguments->len - 1);
	}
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
	drop_defaults(out, arguments);
	if (g_str_has_suffix(out->str, "::basic_string") && arguments->len == 1 &&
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
		    !(g_ascii_isalnum(from[length - 1]) && is_word_part(text[length])))
			return &respellings[i];
	}
	return NULL;
}

/* The length of what the programmer does not write here, or 0. */
static size_t unwritten_length(const char *text, const char *end, const GString *out)
{
	/* GLib's way is "typedef struct _GList GList". */
	if (end - text > 2 && text[0] == '_' && text[1] == 'G' && g_ascii_isupper(text[2]))
		return 1;
	/* Abseil's inline namespace has its release in its name. */
	if (!g_str_has_suffix(out->str, "absl::") ||
	    (!g_str_has_prefix(text, "lts_") && !g_str_has_prefix(text, "debian")))
		return 0;
	const char *colons = g_strstr_len(text, end - text, "::");
	return colons ? colons + 2 - text : 0;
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
		size_t unwritten = starts_word ? unwritten_length(text, end, out) : 0;
		if (unwritten) {
			text += unwritten;
		} else if (respelling) {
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

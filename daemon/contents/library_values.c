#include "contents/library_values.h"

#include "types/members.h"
#include "types/type_name.h"

/* A compiler may leave the class out, so these are offsets, which the ABIs fix. */
enum {
	GNU_STRING_DATA = 0, /* bits/basic_string.h, from gcc 5 on */
	GNU_STRING_LENGTH = 8,

	LLVM_STRING_IS_LONG = 1, /* <string>; the rest of a short one's first byte is its length */
	LLVM_STRING_SHORT_DATA = 1,
	LLVM_STRING_LENGTH = 8,
	LLVM_STRING_DATA = 16,
};

/* A member by its path, for type_find(). With `start`, the figure is the elements from there. */
static const struct figure_rule {
	const char *stem, *name, *path, *start;
} figure_rules[] = {
	{"std::vector", "size", "_M_finish", "_M_start"},
	{"std::vector", "size", "__end_", "__begin_"},
	{"std::list", "size", "_M_size", NULL},
	{"std::map", "size", "_M_node_count", NULL},
	{"std::multimap", "size", "_M_node_count", NULL},
	{"std::set", "size", "_M_node_count", NULL},
	{"std::multiset", "size", "_M_node_count", NULL},
	{"std::unordered_map", "size", "_M_element_count", NULL},
	{"std::unordered_multimap", "size", "_M_element_count", NULL},
	{"std::unordered_set", "size", "_M_element_count", NULL},
	{"std::unordered_multiset", "size", "_M_element_count", NULL},
	{"std::_Sp_counted_ptr_inplace", "use_count", "_M_use_count", NULL},
	{"alloc::vec::Vec", "len", "len", NULL},
	{"alloc::collections::vec_deque::VecDeque", "len", "len", NULL},
	{"alloc::collections::btree::map::BTreeMap", "len", "length", NULL},
	{"std::collections::hash::map::HashMap", "len", "items", NULL},
	{"std::collections::hash::set::HashSet", "len", "items", NULL},
	{"alloc::rc::RcInner", "strong", "strong", NULL},
	{"alloc::rc::RcInner", "weak", "weak", NULL},
	{"alloc::sync::ArcInner", "strong", "strong", NULL},
	{"alloc::sync::ArcInner", "weak", "weak", NULL},
};

struct value {
	struct catalog *catalog;
	struct type *type;
	const struct instance *instance;
	uint64_t at;
};

static bool read_member(const struct value *value, const char *path, struct member *member,
			uint64_t *number)
{
	if (!type_find(value->catalog, value->type, path, member))
		return false;
	*number = instance_number(value->instance, value->at, type_number(member, 0));
	return true;
}

static struct range cxx_string(const struct value *value)
{
	const struct instance *instance = value->instance;
	uint64_t at = value->at;
	if (!g_str_has_prefix(value->type->raw_name ?: "", "std::__1::"))
		return range_at(instance_word(instance, at + GNU_STRING_DATA),
				instance_word(instance, at + GNU_STRING_LENGTH));
	uint8_t first = instance_word(instance, at);
	if (first & LLVM_STRING_IS_LONG)
		return range_at(instance_word(instance, at + LLVM_STRING_DATA),
				instance_word(instance, at + LLVM_STRING_LENGTH));
	return range_at(instance->address + at + LLVM_STRING_SHORT_DATA, first / 2);
}

static bool counted_string(const struct value *value, const char *data_path,
			   const char *length_path, struct range *text)
{
	struct member member;
	uint64_t data, length;
	if (!read_member(value, data_path, &member, &data) ||
	    !read_member(value, length_path, &member, &length))
		return false;
	*text = range_at(data, length);
	return true;
}

bool library_values_string(struct catalog *catalog, struct type *type,
			   const struct instance *instance, uint64_t at, struct range *text)
{
	struct value value = {catalog, type, instance, at};
	const char *name = type->name ?: "";
	if (g_str_equal(name, "std::string")) {
		*text = cxx_string(&value);
		return true;
	}
	if (g_str_equal(name, "std::string_view") ||
	    g_str_equal(name, "std::basic_string_view<char>"))
		return counted_string(&value, "_M_str", "_M_len", text);
	if (g_str_equal(name, "alloc::string::String"))
		return counted_string(&value, "buf.ptr", "len", text);
	return (g_str_equal(name, "&str") || g_str_equal(name, "alloc::boxed::Box<str>")) &&
	       counted_string(&value, "data_ptr", "length", text);
}

static bool apply(const struct figure_rule *rule, const struct value *value, uint64_t *figure)
{
	struct member member;
	uint64_t start;
	if (!type_name_is(value->type->name ?: "", rule->stem) ||
	    !read_member(value, rule->path, &member, figure))
		return false;
	if (!rule->start)
		return true;
	if (!read_member(value, rule->start, &member, &start) || member.type->kind != TYPE_POINTER)
		return false;
	uint64_t stride = type_complete(value->catalog, member.type->target)->size;
	*figure = stride ? (*figure - start) / stride : 0;
	return stride;
}

unsigned library_values_figures(struct catalog *catalog, struct type *type,
				const struct instance *instance, uint64_t at,
				struct library_figure figures[LIBRARY_MAX_FIGURES])
{
	struct value value = {catalog, type, instance, at};
	unsigned count = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(figure_rules) && count < LIBRARY_MAX_FIGURES; i++) {
		figures[count].name = figure_rules[i].name;
		count += apply(&figure_rules[i], &value, &figures[count].value);
	}
	return count;
}

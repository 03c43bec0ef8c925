#include "types/hints/apply.h"

#include <string.h>

#include "base/nearest.h"
#include "types/container.h"
#include "types/dwarf_types.h"
#include "types/members.h"
#include "types/rules/rules.h"
#include "types/type_name.h"

/* Why a hint does not apply is written to `complaint`, unless that is NULL. */
struct binding {
	struct catalog *catalog;
	const struct hint *hint;
	struct type *owner;
	GString *complaint;
};

G_GNUC_PRINTF(2, 3) static void *complain(const struct binding *binding, const char *format, ...)
{
	g_autofree char *text = FORMATTED(format);
	if (binding->complaint && !binding->complaint->len)
		g_string_append(binding->complaint, text);
	return NULL;
}

static void list_fields(struct catalog *catalog, struct type *type, const char *prefix,
			unsigned depth, GPtrArray *names)
{
	type = type_complete(catalog, type);
	for (unsigned i = 0; depth && i < type->member_count; i++) {
		const struct member *member = &type->members[i];
		const char *path = prefix;
		if (member->name) {
			path = catalog_text(catalog, "%s%s%s", prefix, *prefix ? "." : "",
					    member->name);
			g_ptr_array_add(names, (void *)path);
		}
		list_fields(catalog, member->type, path, depth - 1, names);
	}
}

static void *complain_of(const struct binding *binding, const char *problem, const char *name,
			 const GPtrArray *known)
{
	g_autoptr(GHashTable) distinct = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < known->len; i++)
		g_hash_table_add(distinct, known->pdata[i]);
	guint count;
	g_autofree const char **texts =
		(const char **)g_hash_table_get_keys_as_array(distinct, &count);
	g_autofree char *nearest = nearest_list(name, texts, count);
	if (nearest)
		return complain(binding, "%s \"%s\"; did you mean %s?", problem, name, nearest);
	return complain(binding, "%s \"%s\"; correct the hint, or remove it", problem, name);
}

static bool find_field(const struct binding *binding, const char *path, struct member *found)
{
	enum {
		DEPTH_SUGGESTED = 4
	};
	if (type_find(binding->catalog, binding->owner, path, found))
		return true;
	g_autoptr(GPtrArray) known = g_ptr_array_new();
	if (binding->complaint)
		list_fields(binding->catalog, binding->owner, "", DEPTH_SUGGESTED, known);
	g_autofree char *problem =
		g_strdup_printf("%s has no field", binding->owner->name ?: binding->hint->owner);
	complain_of(binding, problem, path, known);
	return false;
}

static bool find_number(const struct binding *binding, const char *path, uint64_t from,
			struct number *number, struct member *field)
{
	if (!find_field(binding, path, field))
		return false;
	if (field->type->kind != TYPE_SCALAR && field->type->kind != TYPE_POINTER)
		return complain(binding, "the field \"%s\" is not a number", path);
	*number = type_number(field, from);
	return true;
}

static void *complain_of_type(const struct binding *binding, const char *name)
{
	struct catalog *catalog = binding->catalog;
	g_autoptr(GPtrArray) known = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; binding->complaint && i < catalog->modules->len; i++)
		dwarf_types_list_names(catalog, catalog->modules->pdata[i], known);
	return complain_of(binding, "the target has no type or global", name, known);
}

/* A library's struct as its rule lays it out, which has more than its header shows; or NULL. */
static struct type *library_struct(struct catalog *catalog, const char *name)
{
	struct type *pointer = rules_pointer_to(catalog, type_name_only(catalog, name));
	return pointer ? pointer->target : NULL;
}

static struct type *find_type(const struct binding *binding, const char *name)
{
	struct type *type =
		library_struct(binding->catalog, name)
			?: dwarf_types_spelled(binding->catalog, binding->owner->module, name);
	return type ? type_complete(binding->catalog, type) : complain_of_type(binding, name);
}

static struct type *array_with_length(const struct binding *binding, const struct type *array,
				      uint64_t offset)
{
	struct type *counted = catalog_copy(binding->catalog, array, sizeof(*array));
	struct member field;
	return find_number(binding, binding->hint->meaning->length, offset, &counted->length,
			   &field)
		       ? counted
		       : NULL;
}

static bool read_value(const struct binding *binding, const char *text, const struct type *type,
		       uint64_t *value)
{
	char *end;
	*value = g_ascii_strtoull(text, &end, 0);
	if (!*end)
		return true;
	g_autoptr(GPtrArray) known = g_ptr_array_new();
	Dwarf_Die enumeration = entry_die(type->entry), enumerator;
	if (!enumeration.addr || dwarf_tag(&enumeration) != DW_TAG_enumeration_type)
		return complain(binding, "\"%s\" is not a number, and its field is not an enum",
				text);
	FOR_EACH_CHILD (enumerator, &enumeration) {
		const char *name = dwarf_diename(&enumerator) ?: "";
		*value = entry_number(&enumerator, DW_AT_const_value, 0);
		if (strcmp(name, text) == 0)
			return true;
		g_ptr_array_add(known, (void *)name);
	}
	return complain_of(binding, "the field's enum has no", text, known);
}

/* Their fields are the binding's owner's, counted from that offset. NULL if one does not apply. */
static const struct condition *bind_conditions(const struct binding *binding, const GArray *texts,
					       uint64_t from)
{
	struct condition *conditions =
		catalog_allocate(binding->catalog, texts->len * sizeof(*conditions));
	struct condition *condition = conditions;
	FOR_EACH_IN (const struct hint_condition, text, texts) {
		struct member field;
		if (!find_number(binding, text->field, from, &condition->field, &field) ||
		    !read_value(binding, text->value, field.type, &condition->value))
			return NULL;
		condition->value &= condition->field.mask;
		condition->is_negated = text->is_negated;
		if (text->is_mask) {
			condition->field.mask = condition->value;
			*condition = (struct condition){condition->field, 0, true};
		}
		condition++;
	}
	return conditions;
}

/* What a hint says of the target's own fields, and of a pool. */
static bool bind_target(const struct binding *binding, struct type *target, struct lead *lead)
{
	const struct hint_meaning *meaning = binding->hint->meaning;
	struct binding of_target = *binding;
	of_target.owner = target;
	lead->condition_count = meaning->conditions->len;
	lead->conditions = bind_conditions(&of_target, meaning->conditions, 0);
	if (!meaning->is_pool || !lead->conditions)
		return lead->conditions != NULL;
	uint64_t stride = meaning->stride ?: target->size;
	if (!type_is_record(target) || !target->size || stride < target->size ||
	    stride > UINT32_MAX || (stride | meaning->past) % TARGET_WORD)
		return complain(binding, "a pool's items must be structs that do not overlap, "
					 "at multiples of 8 bytes");
	lead->stride = stride;
	return true;
}

/* The meaning's options go on top of what the pointer's own typedef was hinted to be. */
static struct type *hinted_pointer(const struct binding *binding, struct type *pointer,
				   uint64_t offset, bool has_length)
{
	const struct hint_meaning *meaning = binding->hint->meaning;
	if (g_strcmp0(pointer->alias, binding->hint->owner) != 0)
		pointer = hints_for_typedef(binding->catalog, pointer) ?: pointer;
	struct lead lead = pointer->lead ? *pointer->lead : (struct lead){.form = SHAPE_POINTEE};
	lead.is_hint = true;
	lead.key = meaning->key ? catalog_text(binding->catalog, "%s", meaning->key) : lead.key;
	lead.past = meaning->past ?: lead.past;
	lead.tag_bits = meaning->tag_bits ?: lead.tag_bits;
	struct member field;
	if (has_length) {
		lead.form = SHAPE_SPAN;
		lead.follow = container_follow_counted;
		if (!find_number(binding, meaning->length, offset, &lead.fields[0], &field))
			return NULL;
	}
	struct type *target = pointer->target;
	if (target->kind == TYPE_VOID && lead.key)
		target = type_scalar(binding->catalog, "char", 1);
	target = type_complete(binding->catalog, target);
	return bind_target(binding, target, &lead) ? type_lead(binding->catalog, target, &lead)
						   : NULL;
}

/* What a member of that type becomes. The hint is about what lies `elements` steps inside it. */
static struct type *apply_meaning(const struct binding *binding, struct type *declared,
				  uint64_t offset, unsigned elements)
{
	struct catalog *catalog = binding->catalog;
	const struct hint_meaning *meaning = binding->hint->meaning;
	bool has_length = meaning->length && elements == binding->hint->elements;
	struct type *type = declared;
	if (elements) {
		if (declared->kind != TYPE_ARRAY && declared->kind != TYPE_POINTER)
			return complain(binding,
					"\"[]\" follows what is neither an array nor a pointer");
		struct type *element =
			apply_meaning(binding, declared->target, offset, elements - 1);
		if (!element)
			return NULL;
		type = declared->kind == TYPE_ARRAY ? type_array(catalog, element, declared->count)
		       : declared->lead             ? type_lead(catalog, element, declared->lead)
						    : type_pointer(catalog, element, NULL, NULL);
		if (!has_length)
			return type;
	} else if (meaning->type) {
		if (!(type = find_type(binding, meaning->type)))
			return NULL;
		for (unsigned i = 0; i < meaning->stars; i++)
			type = type_pointer(catalog, type, NULL, NULL);
		if (type->kind != TYPE_POINTER && declared->kind == TYPE_POINTER)
			return complain(binding, "that is a pointer, so write \"%s *\"",
					meaning->type);
		if (type->size > declared->size && declared->size)
			return complain(binding, "%s does not fit there",
					type->name ?: meaning->type);
	}
	if (type->kind == TYPE_POINTER)
		return hinted_pointer(binding, type, offset, has_length);
	if (meaning->past || meaning->tag_bits || meaning->key ||
	    (has_length && type->kind != TYPE_ARRAY))
		return complain(binding, "that is not a pointer; say what it is with \"= TYPE *\"");
	return has_length ? array_with_length(binding, type, offset) : type;
}

static bool find_place(const struct binding *binding, struct member *member)
{
	const struct hint *hint = binding->hint;
	if (hint->field)
		return find_field(binding, hint->field, member);
	if (binding->owner->is_variable)
		*member = binding->owner->members[0];
	else
		complain(binding, "name a field of %s, as in \"%s.FIELD\"", hint->owner,
			 hint->owner);
	return binding->owner->is_variable;
}

static bool bind_member(const struct binding *binding, struct hint_override *override)
{
	const struct hint *hint = binding->hint;
	struct member member = {.type = binding->owner};
	if (!find_place(binding, &member))
		return false;
	if (strchr(hint->field ?: "", '[') &&
	    (hint->conditions->len || (hint->meaning && hint->meaning->length)))
		return complain(
			binding,
			"a condition or a length cannot reach into an array; start from the element's type");
	const struct condition *conditions =
		bind_conditions(binding, hint->conditions, member.offset);
	if (!conditions)
		return false;
	*override = (struct hint_override){
		.offset = member.offset,
		.name = member.name,
		.type = hint->meaning
				? apply_meaning(binding, member.type, member.offset, hint->elements)
				: member.type,
		.path = hint->next->len ? hint : NULL,
		.conditions = conditions,
		.condition_count = hint->conditions->len,
	};
	return override->type != NULL;
}

static struct type *find_global(struct catalog *catalog, const char *name)
{
	const char *last = type_name_last_part(name);
	FOR_EACH_POINTER (struct catalog_module, module, catalog->modules) {
		const struct dwarf_index *index = catalog_index(catalog, module);
		const GArray *lists[] = {index->variables, index->thread_locals};
		for (size_t list = 0; list < G_N_ELEMENTS(lists); list++) {
			for (guint k = 0; k < lists[list]->len; k++) {
				Dwarf_Die die = entry_die(
					g_array_index(lists[list], struct placed_entry, k).entry);
				if (g_strcmp0(dwarf_diename(&die), last) == 0 &&
				    strcmp(dwarf_types_variable_name(catalog, index, &die), name) ==
					    0)
					return type_of_variable(
						catalog, name,
						dwarf_types_of(catalog, module, &die));
			}
		}
	}
	return NULL;
}

/* What the hint's owner may mean, which for a typedef is a type of another name. */
static type_list owners_of(struct catalog *catalog, const struct hint *hint)
{
	type_list types = g_hash_table_lookup(catalog->hinted_types, hint);
	if (types)
		return types;
	types = dwarf_types_named(catalog, NULL, hint->owner);
	struct type *other[] = {library_struct(catalog, hint->owner), NULL};
	if (!other[0] && !types[0])
		other[0] = find_global(catalog, hint->owner);
	if (other[0])
		types = catalog_copy(catalog, other, sizeof(other));
	g_hash_table_insert(catalog->hinted_types, (void *)hint, (void *)types);
	return types;
}

static bool is_about(struct catalog *catalog, const struct hint *hint, const struct type *type)
{
	if (strcmp(hint->owner, type->name) == 0)
		return true;
	const struct type *meant = owners_of(catalog, hint)[0];
	return meant && type_is_record(meant) && g_strcmp0(meant->name, type->name) == 0;
}

/* Those with conditions come first, so that one without is the default wherever it stands. */
static void add_overrides(struct binding binding, const struct hint *parent,
			  struct hint_override place, GArray *overrides)
{
	for (int is_conditional = 1; is_conditional >= 0; is_conditional--) {
		for (guint i = 0; i < parent->next->len; i++) {
			struct hint_override override = {0};
			binding.hint = parent->next->pdata[i];
			if ((binding.hint->conditions->len > 0) != is_conditional ||
			    !is_about(binding.catalog, binding.hint, binding.owner) ||
			    !bind_member(&binding, &override))
				continue;
			override.offset += place.offset;
			override.depth = place.depth;
			g_array_append_val(overrides, override);
		}
	}
}

void hints_for_struct(struct catalog *catalog, struct type *type, const struct hint *path,
		      uint64_t offset, unsigned depth, GArray *overrides)
{
	if (!type->name)
		return;
	struct binding binding = {catalog, .owner = type};
	struct hint_override place = {.offset = offset, .depth = depth};
	if (path)
		add_overrides(binding, path, place, overrides);
	if (catalog->hints)
		add_overrides(binding, catalog->hints, place, overrides);
	if (catalog->shipped_hints)
		add_overrides(binding, catalog->shipped_hints, place, overrides);
}

static bool is_typedef_hint(const struct hint *hint, const struct type *pointer)
{
	return pointer->kind == TYPE_POINTER && !hint->field && !hint->elements && hint->meaning &&
	       !hint->meaning->length && !hint->conditions->len;
}

static struct type *apply_typedef_hint(struct catalog *catalog, const struct hint *root,
				       struct type *pointer)
{
	for (guint i = 0; root && i < root->next->len; i++) {
		const struct hint *hint = root->next->pdata[i];
		if (strcmp(hint->owner, pointer->alias) == 0 && is_typedef_hint(hint, pointer))
			return apply_meaning(&(struct binding){catalog, hint, pointer, NULL},
					     pointer, 0, 0);
	}
	return NULL;
}

struct type *hints_for_typedef(struct catalog *catalog, struct type *pointer)
{
	void *hinted = NULL;
	if ((!catalog->hints && !catalog->shipped_hints) || !pointer->alias ||
	    g_hash_table_lookup_extended(catalog->hinted_types, pointer, NULL, &hinted))
		return hinted;
	/* While one is worked out it is taken as declared, since hints may refer to each other. */
	g_hash_table_insert(catalog->hinted_types, pointer, NULL);
	hinted = apply_typedef_hint(catalog, catalog->hints, pointer)
			 ?: apply_typedef_hint(catalog, catalog->shipped_hints, pointer);
	g_hash_table_insert(catalog->hinted_types, pointer, hinted);
	return hinted;
}

/* One of the types of that name must agree with it. */
static bool check_step(struct catalog *catalog, const struct hint *hint, GString *complaint)
{
	struct binding binding = {catalog, hint, type_void(catalog), complaint};
	type_list owners = owners_of(catalog, hint);
	if (!owners[0])
		return complain_of_type(&binding, hint->owner);
	for (; *owners; owners++) {
		struct hint_override unused;
		binding.owner = type_complete(catalog, *owners);
		if (is_typedef_hint(hint, binding.owner)
			    ? apply_meaning(&binding, binding.owner, 0, 0) != NULL
			    : bind_member(&binding, &unused))
			return true;
	}
	return false;
}

static bool check_steps(struct catalog *catalog, const struct hint *parent, const char *path,
			GError **error)
{
	FOR_EACH_POINTER (const struct hint, hint, parent->next) {
		g_autoptr(GString) complaint = error ? g_string_new(NULL) : NULL;
		if (!check_step(catalog, hint, complaint))
			return complaint && error_set(error, ERROR_USAGE, "%s:%u: %s", path,
						      hint->line, complaint->str);
		if (!check_steps(catalog, hint, path, error))
			return false;
	}
	return true;
}

bool hints_check(struct catalog *catalog, const char *path, GError **error)
{
	if (!catalog->modules->len && catalog->hints->next->len)
		return error_set(
			error, ERROR_USAGE,
			"the hints in %s need the target's debug information; pass it with --debug-dir",
			path);
	catalog->hints_are_sound =
		catalog->hints_are_sound || check_steps(catalog, catalog->hints, path, error);
	return catalog->hints_are_sound;
}

bool hints_adopt_shipped(struct catalog *catalog, const struct hint *hints)
{
	catalog->shipped_hints = hints;
	if (check_steps(catalog, hints, NULL, NULL))
		return true;
	catalog->shipped_hints = NULL;
	g_hash_table_remove_all(catalog->hinted_types);
	return false;
}

bool hints_would_apply(struct catalog *catalog, const struct hint *hints)
{
	bool applies = check_steps(catalog, hints, NULL, NULL);
	/* It is keyed by the hints' addresses, which are about to be freed. */
	g_hash_table_remove_all(catalog->hinted_types);
	return applies;
}

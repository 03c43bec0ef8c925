#include "heap/ghc/origins.h"

#include "heap/ghc/code_names.h"

enum {
	MAX_NESTED_APPLICATIONS = 8,
	MAX_SEARCHED_FIELDS = 8,
};

struct origins {
	const struct reading *reading;
	struct keys *keys;
};

void *origins_create(const struct reading *reading, struct keys *keys)
{
	return g_memdup2(&(struct origins){reading, keys}, sizeof(struct origins));
}

const struct code_name *origins_of(const struct ghc *ghc, struct info *info)
{
	const struct code_name *name = __atomic_load_n(&info->code_name, __ATOMIC_ACQUIRE);
	if (G_UNLIKELY(!name)) {
		name = code_names_find(ghc, info->address);
		__atomic_store_n(&info->code_name, name, __ATOMIC_RELEASE);
	}
	return name;
}

static bool has_own_code(const struct info *info)
{
	return info->type >= TYPE_FUN && info->type <= TYPE_THUNK_STATIC;
}

static bool is_thunk(const struct info *info)
{
	return info->type >= TYPE_THUNK && info->type <= TYPE_THUNK_0_2;
}

target_addr origins_applied_slot(const struct ghc *ghc, target_addr address, struct info *info)
{
	if (info->type == TYPE_AP || info->type == TYPE_PAP)
		return address + (info->type == TYPE_AP ? AP_FUNCTION : PAP_FUNCTION);
	return is_thunk(info) && info->pointers && origins_of(ghc, info)->is_application
		       ? address + THUNK_PAYLOAD
		       : 0;
}

/* The function that the closure applies in the end; NULL if there is none, or it has no code. */
static struct info *find_applied(const struct ghc *ghc, target_addr address, struct info *info)
{
	int depth = 0;
	for (target_addr slot; info && (slot = origins_applied_slot(ghc, address, info));) {
		if (++depth > MAX_NESTED_APPLICATIONS)
			return NULL;
		address = closure_value(ghc, image_word(ghc->image, slot));
		info = closure_info(ghc, address);
	}
	return depth && info && has_own_code(info) ? info : NULL;
}

/* A thunk of a library's code has no line, but may hold the function that the program passed. */
static struct info *find_held(const struct ghc *ghc, target_addr address, struct info *info)
{
	if (!is_thunk(info) || !origins_of(ghc, info)->binding || origins_of(ghc, info)->file)
		return NULL;
	const uint8_t *fields = image_bytes(ghc->image, address + THUNK_PAYLOAD);
	for (size_t i = 0; i < MIN(info->pointers, MAX_SEARCHED_FIELDS); i++) {
		target_addr held = ghc_untag(load_u64(fields + i * TARGET_WORD));
		struct info *function = range_has(ghc->span, held) ? NULL : closure_info(ghc, held);
		if (function && function->type == TYPE_FUN_STATIC)
			return function;
	}
	return NULL;
}

static key_id describe(const struct origins *origins, struct info *info, struct info *function,
		       key_id type)
{
	const struct ghc *ghc = origins->reading->state;
	g_autoptr(GString) text = g_string_new(keys_text(origins->keys, type));
	const struct code_name *name = origins_of(ghc, info);
	/* Without -fdistinct-constructor-tables, a constructor is from no one place. */
	if (has_own_code(info) || (info->constructor && name->type && name->file))
		code_names_append(text, name);
	const struct code_name *other = function ? origins_of(ghc, function) : NULL;
	if (other && other->binding)
		g_string_append_printf(text, " %s %s%s",
				       is_thunk(info) && !name->is_application ? "with"
									       : "applying",
				       other->is_near ? "a function near " : "", other->binding);
	if (other && other->binding && other->file)
		g_string_append_printf(text, " at %s:%s", other->file, other->span);
	return keys_intern(origins->keys, text->str);
}

/* Two workers may add the same entry, which does no harm. */
static key_id key_with_function(const struct origins *origins, struct info *info,
				struct info *function, key_id type)
{
	struct user_key *first = __atomic_load_n(&function->user_keys, __ATOMIC_ACQUIRE);
	for (const struct user_key *known = first; known; known = known->next)
		if (known->user == info)
			return known->key;
	struct user_key *added = g_slice_new(struct user_key);
	*added = (struct user_key){first, info, describe(origins, info, function, type)};
	while (!__atomic_compare_exchange_n(&function->user_keys, &added->next, added, false,
					    __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
		;
	return added->key;
}

key_id origins_key(void *state, object_id id, key_id type)
{
	const struct origins *origins = state;
	const struct ghc *ghc = origins->reading->state;
	struct info *info = ghc_info_of(origins->reading, id);
	if (!info)
		return type;
	target_addr address = heap_address(origins->reading->heap, id);
	struct info *function = find_applied(ghc, address, info) ?: find_held(ghc, address, info);
	if (function)
		return key_with_function(origins, info, function, type);
	key_id key = __atomic_load_n(&info->origin_key, __ATOMIC_RELAXED);
	if (G_UNLIKELY(key == NO_KEY)) {
		key = describe(origins, info, NULL, type);
		__atomic_store_n(&info->origin_key, key, __ATOMIC_RELAXED);
	}
	return key;
}

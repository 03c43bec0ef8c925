/* Decodes each info table once per sample, into a hash table that is read without a lock. */
#include "heap/ghc/internal.h"

enum {
	MAX_CONSTRUCTOR_NAME = 1024
};

const char *info_type_name(enum closure_type type)
{
#define AS_TEXT(name) #name,
	static const char *const names[] = {CLOSURE_TYPES(AS_TEXT)};
#undef AS_TEXT
	return names[type];
}

static bool is_between(unsigned type, enum closure_type first, enum closure_type last)
{
	return type >= first && type <= last;
}

/* Of the closures whose table does not count their fields. */
static uint64_t fixed_size(const struct runtime *runtime, enum closure_type type)
{
	switch (type) {
	case TYPE_BCO:
		return BCO_BITMAP + TARGET_WORD;
	case TYPE_AP:
		return AP_FUNCTION + TARGET_WORD;
	case TYPE_PAP:
		return PAP_FUNCTION + TARGET_WORD;
	case TYPE_AP_STACK:
		return AP_STACK_FRAMES;
	case TYPE_CONTINUATION:
		return CONTINUATION_FRAMES;
	case TYPE_ARR_WORDS:
		return BYTE_ARRAY_BYTES;
	case TYPE_MUT_ARR_PTRS_CLEAN ... TYPE_MUT_ARR_PTRS_FROZEN_CLEAN:
		return ARRAY_ELEMENTS;
	case TYPE_SMALL_MUT_ARR_PTRS_CLEAN ... TYPE_SMALL_MUT_ARR_PTRS_FROZEN_CLEAN:
		return SMALL_ARRAY_ELEMENTS;
	case TYPE_WEAK:
		return WEAK_LINK + TARGET_WORD;
	case TYPE_TSO:
		return runtime->version->tso.size;
	case TYPE_STACK:
		return STACK_FRAMES;
	case TYPE_TREC_CHUNK:
		return TREC_CHUNK_ENTRIES + (uint64_t)TREC_CHUNK_CAPACITY * TARGET_WORD *
						    (TREC_ENTRY_POINTERS + runtime->is_threaded);
	default:
		return 0;
	}
}

static unsigned first_plain_field(enum closure_type type)
{
	switch (type) {
	case TYPE_CONSTR ... TYPE_FUN_0_2:
	case TYPE_IND:
	case TYPE_BLOCKING_QUEUE ... TYPE_TVAR:
	case TYPE_MUT_VAR_CLEAN:
	case TYPE_MUT_VAR_DIRTY:
	case TYPE_PRIM:
	case TYPE_MUT_PRIM:
		return PAYLOAD;
	case TYPE_THUNK ... TYPE_THUNK_0_2:
	case TYPE_THUNK_SELECTOR:
		return THUNK_PAYLOAD;
	default:
		return 0;
	}
}

static bool read_constructor(const struct ghc *ghc, struct info *info)
{
	int32_t offset;
	if (!image_read(ghc->image, info->address + INFO_CONSTRUCTOR_NAME, &offset, sizeof(offset)))
		return false;
	const char *name = image_string(ghc->image, info->address + offset, MAX_CONSTRUCTOR_NAME);
	if (!name)
		return true;
	info->constructor = name;
	bool is_int = g_str_equal(name, "ghc-prim:GHC.Types.I#");
	info->is_box = info->size == LEAST_CLOSURE_SIZE && !info->pointers &&
		       (is_int || g_str_equal(name, "ghc-prim:GHC.Types.C#"));
	info->least_static = is_int ? LEAST_STATIC_INT : 0;
	info->holds_address = g_str_has_suffix(name, ".Ptr.Ptr") ||
			      g_str_has_suffix(name, ".ForeignPtr.ForeignPtr") ||
			      g_str_equal(name, "C_FINALIZER_LIST");
	return true;
}

static bool read_table(const struct ghc *ghc, struct info *info)
{
	const struct mapping *mapping = image_find_mapping(ghc->image, info->address + INFO_LAYOUT);
	const uint8_t *table = image_view(ghc->image, info->address + INFO_LAYOUT, -INFO_LAYOUT);
	if (!mapping || !mapping->executable || !table)
		return false;
	const uint8_t *code = table - INFO_LAYOUT;
	uint32_t type = load_u32(code + INFO_TYPE);
	if (type == TYPE_INVALID_OBJECT || type >= CLOSURE_TYPE_COUNT)
		return false;
	info->type = type;
	info->first_field = first_plain_field(type);
	/* A selector's table has the field's number in place of the counts. */
	bool is_selector = type == TYPE_THUNK_SELECTOR;
	info->pointers = is_selector ? 1 : load_u32(code + INFO_POINTERS);
	uint64_t words =
		is_selector ? 1 : (uint64_t)info->pointers + load_u32(code + INFO_NON_POINTERS);
	if (!info->first_field)
		info->size = fixed_size(&ghc->runtime, type);
	else
		info->size = MAX(info->first_field + words * TARGET_WORD, LEAST_CLOSURE_SIZE);

	int32_t srt = (int32_t)load_u32(code + INFO_SRT);
	if (srt && (is_between(type, TYPE_FUN, TYPE_THUNK_STATIC) ||
		    is_between(type, TYPE_RET_SMALL, TYPE_STOP_FRAME)))
		info->srt = info->address + srt;
	return !is_between(type, TYPE_CONSTR, TYPE_CONSTR_NOCAF) || read_constructor(ghc, info);
}

struct info *info_decode(const struct ghc *ghc, target_addr address)
{
	struct info decoded = {.address = address};
	if (!read_table(ghc, &decoded))
		return NULL;
	struct info *info = g_memdup2(&decoded, sizeof(decoded));
	/* The table is only a cache. Two workers may add the same entry, which does no harm. */
	struct info **bucket = &((struct ghc *)ghc)->infos[info_bucket(address)];
	info->next = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
	while (!__atomic_compare_exchange_n(bucket, &info->next, info, false, __ATOMIC_ACQ_REL,
					    __ATOMIC_ACQUIRE))
		;
	return info;
}

void info_release_all(struct ghc *ghc)
{
	for (size_t i = 0; i < INFO_BUCKETS; i++)
		for (struct info *info = ghc->infos[i], *next; info; info = next) {
			next = info->next;
			g_slice_free_chain(struct user_key, info->user_keys, next);
			g_free(info);
		}
}

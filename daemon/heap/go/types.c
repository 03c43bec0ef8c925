#include "heap/go/types.h"

#include <string.h>

#include "heap/go/references.h"

enum {
	MAX_NAME = 300,
	MAX_FIELDS = 1 << 14,
	MAX_SLOTS = 1 << 14,
	MAX_NESTING = 48,
	MAX_TYPEDEFS = 16,
};

#define SHAPE_PREFIX "go.shape."

static const char *const common_structs[] = {"runtime.hchan", "runtime.hmap", "runtime.funcval",
					     "maps.Map",      "maps.table",   NULL};

static void *allocate(struct go_types *types, size_t size)
{
	void *memory = g_malloc0(MAX(size, 1));
	g_ptr_array_add(types->memory, memory);
	return memory;
}

G_GNUC_PRINTF(2, 3)
static const char *text_of(struct go_types *types, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	return g_string_chunk_insert(types->texts, text);
}

/* Past the limit a type has index 0, and no object gets it. */
static struct go_type *add_type(struct go_types *types, const char *name, enum go_kind kind,
				uint64_t size)
{
	struct go_type *type = allocate(types, sizeof(*type));
	*type = (struct go_type){.kind = kind,
				 .size = size,
				 .name = name,
				 .is_shape = strstr(name, SHAPE_PREFIX) != NULL,
				 .is_common = g_strv_contains(common_structs, name),
				 .is_runtimes =
					 g_str_has_prefix(name + (name[0] == '*'), "runtime."),
				 .name_hash = g_str_hash(name)};
	if (types->count < GO_MAX_TYPES) {
		type->index = types->count;
		types->all[types->count++] = type;
	}
	return type;
}

struct go_types *go_types_create(const struct image *image, const GArray *modules,
				 bool has_swiss_maps)
{
	struct go_types *types = g_new0(struct go_types, 1);
	types->image = image;
	types->modules = modules;
	types->has_swiss_maps = has_swiss_maps;
	types->all = g_new(struct go_type *, GO_MAX_TYPES);
	types->all[types->count++] = NULL;
	types->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	types->by_address = g_hash_table_new(NULL, NULL);
	types->by_entry = g_hash_table_new(NULL, NULL);
	types->made = g_hash_table_new(NULL, NULL);
	types->memory = g_ptr_array_new_with_free_func(g_free);
	types->texts = g_string_chunk_new(1 << 16);
	types->word = add_type(types, "uintptr", GO_UINTPTR, TARGET_WORD);
	types->string_data = add_type(types, "string data", GO_UINT8, 1);
	types->string_data->is_part = true;
	return types;
}

void go_types_destroy(struct go_types *types)
{
	g_hash_table_unref(types->by_address);
	g_hash_table_unref(types->by_entry);
	g_hash_table_unref(types->made);
	g_ptr_array_unref(types->memory);
	g_string_chunk_free(types->texts);
	g_free(types->all);
	g_free(types);
}

/* A byte of flags, a length of one or two bytes, and the text. NULL if that is not there. */
static const char *read_name(struct go_types *types, target_addr address, bool has_star)
{
	const uint8_t *head = image_view(types->image, address, 3);
	if (!head)
		return NULL;
	bool is_long = head[1] & 0x80;
	size_t length = is_long ? (head[1] & 0x7f) | head[2] << 7 : head[1];
	const char *text = (const char *)image_view(types->image, address + 2 + is_long,
						    MIN(length, MAX_NAME));
	if (!text || length <= has_star || (has_star && text[0] != '*'))
		return NULL;
	const char *end;
	if (!g_utf8_validate_len(text, MIN(length, MAX_NAME), &end) && length <= MAX_NAME)
		return NULL;
	return text_of(types, "%.*s%s", (int)(end - text) - has_star, text + has_star,
		       length > MAX_NAME ? "..." : "");
}

static const struct go_module *module_with_type(const struct go_types *types, target_addr address)
{
	FOR_EACH_IN (const struct go_module, module, types->modules)
		if (range_has(module->types, address))
			return module;
	return NULL;
}

/* The compiler calls the bucket of a map[K]V "map.bucket[K]V", and its group "map.group[K]V". */
static const char *storage_name(struct go_types *types, const char *name)
{
	return g_str_has_prefix(name, "map.bucket[") || g_str_has_prefix(name, "map.group[")
		       ? text_of(types, "map%s storage", strchr(name, '['))
		       : NULL;
}

/* A type that reflection has made lies in the heap, and has no name that can be read. */
static struct go_type *read_descriptor(struct go_types *types, target_addr address)
{
	const struct go_module *module = module_with_type(types, address);
	const uint8_t *bytes = module && address % TARGET_WORD == 0
				       ? image_view(types->image, address, DESCRIPTOR_END)
				       : NULL;
	if (!bytes)
		return NULL;
	enum go_kind kind = bytes[DESCRIPTOR_KIND] & DESCRIPTOR_KIND_BITS;
	uint64_t size = load_u64(bytes + DESCRIPTOR_SIZE);
	unsigned alignment = bytes[DESCRIPTOR_ALIGNMENT];
	uint32_t name_offset = load_u32(bytes + DESCRIPTOR_NAME);
	if (kind < GO_BOOL || kind > GO_UNSAFE_POINTER || size >= TARGET_ADDRESS_END ||
	    load_u64(bytes + DESCRIPTOR_POINTER_BYTES) > size || alignment > TARGET_WORD ||
	    __builtin_popcount(alignment) != 1 || name_offset >= range_size(module->types))
		return NULL;
	const char *name = read_name(types, module->types.start + name_offset,
				     bytes[DESCRIPTOR_FLAGS] & DESCRIPTOR_NAME_HAS_STAR);
	if (!name)
		return NULL;
	const char *storage = storage_name(types, name);
	struct go_type *type = add_type(types, storage ?: name, kind, size);
	type->is_part = storage != NULL;
	type->descriptor = address;
	type->module = module;
	type->alignment = alignment;
	return type;
}

/* An itab starts with two descriptors, and a descriptor with two sizes. */
static struct go_type *read_itab(struct go_types *types, target_addr address)
{
	const uint8_t *bytes = image_view(types->image, address, ITAB_END);
	if (!bytes || !module_with_type(types, load_u64(bytes)) ||
	    !module_with_type(types, load_u64(bytes + ITAB_TYPE)))
		return NULL;
	struct go_type *interface = go_types_at(types, load_u64(bytes));
	return interface && interface->kind == GO_INTERFACE
		       ? go_types_at(types, load_u64(bytes + ITAB_TYPE))
		       : NULL;
}

static struct go_type *look_up(struct go_types *types, target_addr address, bool may_be_itab)
{
	const struct go_known_address **cached =
		&types->cache[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - GO_TYPE_CACHE_BITS)];
	const struct go_known_address *known = __atomic_load_n(cached, __ATOMIC_ACQUIRE);
	if (G_LIKELY(known && known->address == address))
		return known->type;
	/* The runtime makes some itabs as it goes, outside of any module. */
	if (address % TARGET_WORD || address < TARGET_PAGE ||
	    !(module_with_type(types, address) ||
	      (may_be_itab && module_with_type(types, image_word(types->image, address)))))
		return NULL;
	pthread_mutex_lock(&types->lock);
	known = g_hash_table_lookup(types->by_address, GSIZE_TO_POINTER(address));
	struct go_type *type = known ? known->type : read_descriptor(types, address);
	if (!type && may_be_itab)
		type = read_itab(types, address);
	if (type && !known) {
		struct go_known_address *added = allocate(types, sizeof(*added));
		*added = (struct go_known_address){address, type};
		g_hash_table_insert(types->by_address, GSIZE_TO_POINTER(address), added);
		known = added;
	}
	if (known)
		__atomic_store_n(cached, known, __ATOMIC_RELEASE);
	pthread_mutex_unlock(&types->lock);
	return type;
}

struct go_type *go_types_at(struct go_types *types, target_addr descriptor)
{
	struct go_type *type = look_up(types, descriptor, false);
	return type && type->descriptor == descriptor ? type : NULL;
}

struct go_type *go_types_dynamic(struct go_types *types, target_addr first_word)
{
	return go_types_complete(types, look_up(types, first_word, true));
}

struct go_type *go_types_linked(struct go_types *types, const struct go_module *module,
				size_t index)
{
	return go_types_at(types, module->types.start + load_u32(module->type_links.at +
								 index * sizeof(uint32_t)));
}

struct go_type *go_types_find(struct go_types *types, const struct go_module *module,
			      const char *name)
{
	g_autofree char *wanted = g_strconcat("*", name, NULL);
	size_t count = go_types_linked_count(module);
	struct go_type *type;
	size_t before = COUNT_LEADING(i, count,
				      !(type = go_types_linked(types, module, i)) ||
					      strcmp(type->name, wanted) < 0);
	type = before < count ? go_types_linked(types, module, before) : NULL;
	if (type && g_str_equal(type->name, wanted))
		return go_types_complete(types, go_types_complete(types, type)->element);
	/* The linker drops a pointer type that nothing mentions. */
	FOR_EACH_IN (const struct go_allocation, allocation,
		     go_references_of(module)->allocations) {
		type = go_types_at(types, module->elf->range.start + allocation->descriptor);
		if (type && g_str_equal(type->name, name))
			return go_types_complete(types, type);
	}
	return NULL;
}

static struct go_type *type_named_at(struct go_types *types, target_addr slot)
{
	return go_types_at(types, image_word(types->image, slot));
}

static void read_fields(struct go_types *types, struct go_type *type)
{
	const struct image *image = types->image;
	target_addr slice = type->descriptor + DESCRIPTOR_FIELDS;
	uint64_t count = MIN(image_word(image, slice + TARGET_WORD), MAX_FIELDS);
	const uint8_t *bytes = image_view(image, image_word(image, slice), count * FIELD_END);
	type->fields = allocate(types, (bytes ? count : 0) * sizeof(*type->fields));
	for (; bytes && count--; bytes += FIELD_END) {
		struct go_field field = {read_name(types, load_u64(bytes + FIELD_NAME), false)
						 ?: "_",
					 load_u64(bytes + FIELD_OFFSET),
					 go_types_at(types, load_u64(bytes + FIELD_TYPE))};
		if (field.type)
			type->fields[type->field_count++] = field;
		else
			type->lacks_slots = true;
	}
}

static void read_descriptor_parts(struct go_types *types, struct go_type *type)
{
	switch (type->kind) {
	case GO_ARRAY:
	case GO_CHAN:
	case GO_POINTER:
	case GO_SLICE:
		type->element = type_named_at(types, type->descriptor + DESCRIPTOR_ELEMENT);
		break;
	case GO_MAP:
		type->key = type_named_at(types, type->descriptor + DESCRIPTOR_MAP_KEY);
		type->element = type_named_at(types, type->descriptor + DESCRIPTOR_MAP_ELEMENT);
		break;
	case GO_STRUCT:
		read_fields(types, type);
		break;
	default:
		break;
	}
}

/* DWARF says "net/http.Request" where a descriptor says "http.Request". */
static const char *without_paths(struct go_types *types, const char *name)
{
	g_autoptr(GString) text = g_string_new(NULL);
	size_t word = 0;
	for (; *name && text->len < MAX_NAME; name++) {
		if (*name == '/') {
			g_string_truncate(text, word);
			continue;
		}
		g_string_append_c(text, *name);
		if (strchr("[]*(){},; ", *name))
			word = text->len;
	}
	return g_string_chunk_insert(types->texts, text->str);
}

/* Go's linker gives an offset among the descriptors, and an external one makes it an address. */
static struct go_type *descriptor_of_entry(struct go_types *types, const struct go_module *module,
					   Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr value;
	if (!dwarf_attr(die, DW_AT_GO_DESCRIPTOR, &attribute) ||
	    dwarf_formaddr(&attribute, &value) != 0 || !value)
		return NULL;
	const target_addr bases[] = {module->types.start, module->elf->bias};
	for (size_t i = 0; i < G_N_ELEMENTS(bases); i++) {
		struct go_type *type = go_types_at(types, bases[i] + value);
		if (type && type->kind == entry_number(die, DW_AT_GO_KIND, type->kind) &&
		    type->size == entry_number(die, DW_AT_byte_size, type->size))
			return type;
	}
	return NULL;
}

static struct go_type *read_entry(struct go_types *types, const struct go_module *module,
				  Dwarf_Die *die)
{
	struct go_type *type = descriptor_of_entry(types, module, die);
	if (type)
		return type;
	uint64_t kind = entry_number(die, DW_AT_GO_KIND, 0);
	if (dwarf_tag(die) == DW_TAG_pointer_type)
		kind = dwarf_hasattr(die, DW_AT_type) ? GO_POINTER : GO_UNSAFE_POINTER;
	uint64_t size = entry_number(die, DW_AT_byte_size,
				     kind == GO_INTERFACE ? 2 * TARGET_WORD : TARGET_WORD);
	if (kind < GO_BOOL || kind > GO_UNSAFE_POINTER || size >= TARGET_ADDRESS_END)
		return NULL;
	type = add_type(types, without_paths(types, dwarf_diename(die) ?: "?"), kind, size);
	type->module = module;
	type->entry = entry_of(die);
	return type;
}

struct go_type *go_types_from_dwarf(struct go_types *types, const struct go_module *module,
				    Dwarf_Die *die)
{
	pthread_mutex_lock(&types->lock);
	/* A typedef without a kind only repeats the name of what it refers to. */
	Dwarf_Die at = *die;
	for (unsigned i = 0; i < MAX_TYPEDEFS && dwarf_tag(&at) == DW_TAG_typedef &&
			     !dwarf_hasattr(&at, DW_AT_GO_KIND) &&
			     entry_follow(&at, DW_AT_type, &at);)
		i++;
	struct go_type *type = g_hash_table_lookup(types->by_entry, at.addr);
	if (!type && (type = read_entry(types, module, &at)))
		g_hash_table_insert(types->by_entry, at.addr, type);
	pthread_mutex_unlock(&types->lock);
	return type;
}

static struct go_type *type_in_attribute(struct go_types *types, const struct go_type *owner,
					 Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Die target;
	return entry_follow(die, attribute, &target)
		       ? go_types_from_dwarf(types, owner->module, &target)
		       : NULL;
}

static void read_entry_parts(struct go_types *types, struct go_type *type)
{
	Dwarf_Die die = entry_die(type->entry), member;
	bool is_plain = type->kind == GO_POINTER || type->kind == GO_ARRAY;
	type->key = type_in_attribute(types, type, &die, DW_AT_GO_KEY);
	type->element =
		type_in_attribute(types, type, &die, is_plain ? DW_AT_type : DW_AT_GO_ELEMENT);
	if (type->kind != GO_STRUCT)
		return;
	GArray *fields = ARRAY_OF(struct go_field);
	FOR_EACH_CHILD (member, &die) {
		struct go_field field = {dwarf_diename(&member) ?: "_",
					 entry_number(&member, DW_AT_data_member_location, 0),
					 type_in_attribute(types, type, &member, DW_AT_type)};
		if (field.type && fields->len < MAX_FIELDS)
			g_array_append_val(fields, field);
	}
	type->field_count = fields->len;
	type->fields = (struct go_field *)g_array_free(fields, FALSE);
	g_ptr_array_add(types->memory, type->fields);
}

static struct go_type *make(struct go_types *types, const char *name, enum go_kind kind,
			    struct go_type *element)
{
	struct go_type *type =
		add_type(types, name, kind, kind == GO_SLICE ? 3 * TARGET_WORD : TARGET_WORD);
	type->element = element;
	type->is_part = true;
	return type;
}

struct go_type *go_types_make(struct go_types *types, const char *name, enum go_kind kind,
			      struct go_type *element)
{
	pthread_mutex_lock(&types->lock);
	struct go_type *type = make(types, name, kind, element);
	pthread_mutex_unlock(&types->lock);
	return type;
}

struct go_type *go_types_make_struct(struct go_types *types, const char *name, uint64_t size,
				     const struct go_field *fields, uint32_t count)
{
	pthread_mutex_lock(&types->lock);
	struct go_type *type = add_type(types, name, GO_STRUCT, size);
	type->is_part = true;
	type->fields = allocate(types, count * sizeof(*fields));
	for (; type->field_count < count; type->field_count++)
		type->fields[type->field_count] = fields[type->field_count];
	pthread_mutex_unlock(&types->lock);
	return type;
}

static void complete(struct go_types *types, struct go_type *type, unsigned depth);

/* Places the fields, of which only the names and types are given, as the compiler would. */
static struct go_type *arrange(struct go_types *types, const char *name, struct go_field *fields,
			       uint32_t count)
{
	uint64_t size = 0, alignment = 1;
	for (struct go_field *field = fields; field < fields + count; field++) {
		complete(types, field->type, 0);
		field->offset = align_up(size, MAX(field->type->alignment, 1));
		size = field->offset + field->type->size;
		alignment = MAX(alignment, field->type->alignment);
	}
	/* So that the address of an empty last field is not that of the next object. */
	size += size && !fields[count - 1].type->size;
	return go_types_make_struct(types, name, align_up(size, alignment), fields, count);
}

#define ARRANGE(types, name, ...)                                                                  \
	arrange(types, name, (struct go_field[]){__VA_ARGS__},                                     \
		G_N_ELEMENTS(((struct go_field[]){__VA_ARGS__})))
#define FIELD(field_name, field_type)                                                              \
	{                                                                                          \
		.name = (field_name), .type = (field_type)                                         \
	}

static struct go_type *one_per_slot(struct go_types *types, struct go_type *element)
{
	struct go_type *array = make(types, element->name, GO_ARRAY, element);
	array->size = MAP_SLOTS * element->size;
	return array;
}

static struct go_type *as_stored(struct go_types *types, struct go_type *type)
{
	return type->size > MAP_LARGEST_INLINE ? make(types, "", GO_POINTER, type) : type;
}

/* An array of buckets, each with a chain of more. Where those have no pointers, a list holds them.
 */
static struct go_type *make_bucket_map(struct go_types *types, const char *name,
				       struct go_type *key, struct go_type *element)
{
	struct go_type *word = types->word, *link = make(types, name, GO_ARRAY_POINTER, NULL);
	struct go_type *keys = one_per_slot(types, ARRANGE(types, name, FIELD("key", key)));
	complete(types, key, 0);
	complete(types, element, 0);
	struct go_field fields[] = {
		FIELD("", word), FIELD("", keys), FIELD("", one_per_slot(types, element)),
		FIELD("overflow", key->has_pointers || element->has_pointers ? link : word)};
	/* The link is completed with the bucket, and must know its element by then. */
	struct go_type *bucket = link->element = add_type(types, name, GO_STRUCT, 0);
	struct go_type *arranged = arrange(types, name, fields, G_N_ELEMENTS(fields));
	bucket->size = arranged->size;
	bucket->fields = arranged->fields;
	bucket->field_count = arranged->field_count;
	bucket->is_part = true;

	struct go_type *list = make(types, name, GO_POINTER, make(types, name, GO_SLICE, link));
	struct go_type *extra = ARRANGE(types, name, FIELD("overflow", list),
					FIELD("overflow", list), FIELD("overflow", link));
	struct go_type *buckets = make(types, name, GO_BUCKETS_POINTER, bucket);
	struct go_type *to_extra = make(types, name, GO_POINTER, extra);
	return ARRANGE(types, name, FIELD("", word), FIELD("", word), FIELD("", buckets),
		       FIELD("", link), FIELD("", word), FIELD("", to_extra));
}

/* A directory of tables, each with an array of groups. A small map is just one group. */
static struct go_type *make_swiss_map(struct go_types *types, const char *name, struct go_type *key,
				      struct go_type *element)
{
	struct go_type *word = types->word;
	struct go_type *slots =
		one_per_slot(types, ARRANGE(types, name, FIELD("key", key), FIELD("", element)));
	struct go_type *group = ARRANGE(types, name, FIELD("", word), FIELD("", slots));
	struct go_type *groups = make(types, name, GO_GROUPS_POINTER, group);
	struct go_type *table = ARRANGE(types, name, FIELD("", word), FIELD("", word),
					FIELD("groups", groups), FIELD("", word));
	struct go_type *to_table = make(types, name, GO_POINTER, table);
	struct go_type *directory = make(types, name, GO_DIRECTORY_POINTER,
					 ARRANGE(types, name, FIELD("table", to_table)));
	directory->other = group;
	return ARRANGE(types, name, FIELD("", word), FIELD("", word), FIELD("", directory),
		       FIELD("", word), FIELD("", word), FIELD("", word));
}

static void make_map_parts(struct go_types *types, struct go_type *header)
{
	const char *name =
		text_of(types, "map[%s]%s storage", header->key->name, header->element->name);
	const struct go_type *made = (types->has_swiss_maps ? make_swiss_map : make_bucket_map)(
		types, name, as_stored(types, header->key), as_stored(types, header->element));
	header->fields = made->fields;
	header->field_count = made->field_count;
}

static struct go_type *make_map_header(struct go_types *types, const struct go_type *map)
{
	if (!map->key || !map->element)
		return NULL;
	/* By its key and element, since a value may be converted between named map types. */
	struct go_type *header =
		add_type(types, text_of(types, "map[%s]%s", map->key->name, map->element->name),
			 GO_MAP_HEADER, MAP_SIZE);
	header->key = map->key;
	header->element = map->element;
	return header;
}

/* It is an unsafe.Pointer inside, after an empty array of the pointer that it stands for. */
static struct go_type *atomic_pointer_of(struct go_types *types, const struct go_type *type,
					 unsigned depth)
{
	if (!g_str_has_prefix(type->name, "atomic.Pointer[") || !type->field_count ||
	    type->size != TARGET_WORD || type->fields[0].type->kind != GO_ARRAY)
		return NULL;
	complete(types, type->fields[0].type, depth);
	return type->fields[0].type->element;
}

/* Takes over the slots of a part that lies at that offset, unless the part cannot lie there. */
static void embed(struct go_types *types, struct go_type *type, struct go_field field,
		  GArray *slots, unsigned depth)
{
	complete(types, field.type, depth);
	type->lacks_slots |= !field.type->is_complete || field.type->lacks_slots;
	if (!field.type->is_complete ||
	    !range_holds(range_at(0, type->size), field.offset, field.type->size))
		return;
	if (!field.offset)
		type->wrappings = MAX(type->wrappings, field.type->wrappings + 1);
	if (!type->descriptor)
		type->alignment = MAX(type->alignment, field.type->alignment);
	if (field.offset < GO_MASK_WORDS * TARGET_WORD)
		type->mask |= field.type->mask << field.offset / TARGET_WORD;
	for (uint32_t i = 0; i < field.type->slot_count; i++) {
		struct go_slot slot = field.type->slots[i];
		slot.offset += field.offset;
		if (slots->len == MAX_SLOTS ||
		    (slots->len &&
		     g_array_index(slots, struct go_slot, slots->len - 1).offset >= slot.offset)) {
			type->lacks_slots = true;
			return;
		}
		if (field.name[0])
			slot.path = text_of(types, ".%s%.*s", field.name, MAX_NAME, slot.path);
		g_array_append_val(slots, slot);
	}
}

static void lay_out_array(struct go_types *types, struct go_type *type, GArray *slots,
			  unsigned depth)
{
	struct go_type *element = type->element;
	if (element)
		complete(types, element, depth);
	type->lacks_slots = !element || !element->is_complete || element->lacks_slots;
	if (type->lacks_slots)
		return;
	type->alignment = element->alignment;
	type->length = element->size ? type->size / element->size : 0;
	if (!type->length || !element->slot_count)
		return;
	struct go_slot slot = {0, type, element, "[]"};
	g_array_append_val(slots, slot);
	for (uint64_t i = 0; i < type->length && i * element->size < GO_MASK_WORDS * TARGET_WORD;
	     i++)
		type->mask |= element->mask << i * element->size / TARGET_WORD;
}

static void lay_out_pointer(struct go_types *types, struct go_type *type, GArray *slots)
{
	struct go_slot slot = {type->kind == GO_INTERFACE ? TARGET_WORD : 0, type, type->element,
			       ""};
	unsigned words = type->kind == GO_SLICE                                  ? 3
			 : type->kind == GO_STRING || type->kind == GO_INTERFACE ? 2
										 : 1;
	if (type->kind == GO_STRING)
		slot.target = types->string_data;
	else if (type->kind == GO_MAP)
		slot.target = type->other = make_map_header(types, type);
	else if (type->kind == GO_CHAN)
		slot.target = NULL; /* a channel says itself what it is */
	type->alignment = TARGET_WORD;
	type->mask = 1 << slot.offset / TARGET_WORD;
	if (type->size == words * TARGET_WORD)
		g_array_append_val(slots, slot);
}

/* The collector's own mask leaves out pointers to what is not in the heap. */
static void read_mask(struct go_types *types, struct go_type *type)
{
	const uint8_t *bytes = image_view(types->image, type->descriptor, DESCRIPTOR_END);
	uint64_t words = load_u64(bytes + DESCRIPTOR_POINTER_BYTES) / TARGET_WORD;
	type->has_pointers = words;
	if (bytes[DESCRIPTOR_FLAGS] & DESCRIPTOR_MASK_ON_DEMAND ||
	    bytes[DESCRIPTOR_KIND] & DESCRIPTOR_KIND_HAS_PROGRAM)
		return;
	words = MIN(words, GO_MASK_WORDS);
	uint64_t mask = 0;
	if (!words ||
	    image_read(types->image, load_u64(bytes + DESCRIPTOR_MASK), &mask, (words + 7) / 8))
		type->mask = mask & (words ? UINT64_MAX >> (GO_MASK_WORDS - words) : 0);
}

/* A type that would contain itself, or lies too deep, stays incomplete for its container. */
static void complete(struct go_types *types, struct go_type *type, unsigned depth)
{
	if (type->is_complete || type->is_being_completed || ++depth > MAX_NESTING)
		return;
	type->is_being_completed = true;
	if (type->descriptor)
		read_descriptor_parts(types, type);
	else if (type->entry.at)
		read_entry_parts(types, type);
	else if (type->kind == GO_MAP_HEADER)
		make_map_parts(types, type);

	GArray *slots = ARRAY_OF(struct go_slot);
	struct go_type *atomic = atomic_pointer_of(types, type, depth);
	if (atomic)
		embed(types, type, (struct go_field){"", 0, atomic}, slots, depth);
	else if (type->kind == GO_STRUCT || type->kind == GO_MAP_HEADER)
		for (uint32_t i = 0; i < type->field_count; i++)
			embed(types, type, type->fields[i], slots, depth);
	else if (type->kind == GO_ARRAY)
		lay_out_array(types, type, slots, depth);
	else if (type->kind > GO_ARRAY)
		lay_out_pointer(types, type, slots);
	else if (!type->alignment)
		type->alignment = MIN(type->size >> (type->kind == GO_COMPLEX64), TARGET_WORD);
	type->slot_count = slots->len;
	type->has_pointers = slots->len > 0;
	type->slots = (struct go_slot *)g_array_free(slots, FALSE);
	g_ptr_array_add(types->memory, type->slots);
	if (type->descriptor)
		read_mask(types, type);
	__atomic_store_n(&type->is_complete, true, __ATOMIC_RELEASE);
}

void go_types_complete_slowly(struct go_types *types, struct go_type *type)
{
	pthread_mutex_lock(&types->lock);
	complete(types, type, 0);
	pthread_mutex_unlock(&types->lock);
}

/* The same fields under another name. */
static struct go_type *make_copy(struct go_types *types, const char *name, struct go_type *of)
{
	complete(types, of, 0);
	return go_types_make_struct(types, name, of->size, of->fields, of->field_count);
}

struct go_type *go_types_channel(struct go_types *types, struct go_type *record,
				 struct go_type *element)
{
	pthread_mutex_lock(&types->lock);
	struct go_type *channel = g_hash_table_lookup(types->made, element);
	if (!channel) {
		channel = make_copy(types, text_of(types, "chan %s", element->name), record);
		struct go_type *item =
			go_types_make_struct(types, text_of(types, "chan %s buffer", element->name),
					     element->size, &(struct go_field){"", 0, element}, 1);
		for (uint32_t i = 0; i < channel->field_count; i++)
			if (g_str_equal(channel->fields[i].name, "buf"))
				channel->fields[i].type = make(types, "", GO_ARRAY_POINTER, item);
		g_hash_table_insert(types->made, element, channel);
	}
	pthread_mutex_unlock(&types->lock);
	return go_types_complete(types, channel);
}

struct go_type *go_types_closure(struct go_types *types, const struct go_function *function,
				 struct go_type *captured)
{
	pthread_mutex_lock(&types->lock);
	/* One function may be seen both with its struct and without. */
	const void *identity = function->record + !captured;
	struct go_type *closure = g_hash_table_lookup(types->made, identity);
	if (!closure) {
		const char *name =
			text_of(types, "closure %s", without_paths(types, function->name));
		closure = captured ? make_copy(types, name, captured)
				   : go_types_make_struct(types, name, 0, NULL, 0);
		g_hash_table_insert(types->made, (void *)identity, closure);
	}
	pthread_mutex_unlock(&types->lock);
	return go_types_complete(types, closure);
}

const struct go_field *go_type_field(const struct go_type *type, const char *name)
{
	for (uint32_t i = 0; i < type->field_count; i++)
		if (g_str_equal(type->fields[i].name, name))
			return &type->fields[i];
	return NULL;
}

const struct go_slot *go_type_slot_at(const struct go_type *type, uint64_t offset, GString *path)
{
	size_t path_length = path ? path->len : 0;
	for (;;) {
		size_t count = COUNT_LEADING(i, type->slot_count, type->slots[i].offset <= offset);
		const struct go_slot *slot = count ? &type->slots[count - 1] : NULL;
		bool is_array = slot && slot->type->kind == GO_ARRAY;
		if (!slot || offset - slot->offset >= (is_array ? slot->type->size : 1)) {
			if (path)
				g_string_truncate(path, path_length);
			return NULL;
		}
		if (path)
			g_string_append(path, slot->path);
		if (!is_array)
			return slot;
		type = slot->target;
		offset = (offset - slot->offset) % type->size;
	}
}

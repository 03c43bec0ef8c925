/*
 * What each word of an object holds, and its name. A type lists some of its fields itself, as
 * members, and says where its dict is. The table here has the rest for the types written in C that
 * often hold memory, from Objects/, Modules/ and Python/ of CPython 3.9 to 3.15, greenlet 2 and 3,
 * and numpy 1 and 2.
 */
#include <string.h>

#include "heap/python/internal.h"

enum {
	MAX_DEPTH = 64,
	MAX_FIELDS = 1024,
	LONGEST_NAME = 512,
};

#define FUTURE "_loop _callback _callback_context _callbacks _exception "
#define FUTURE_RESULT "_result _source_traceback _cancel_message "
#define FUNCTION "__globals__ __builtins__ __name__ __qualname__ __code__ "
#define FUNCTION_REST "__defaults__ __kwdefaults__ __closure__ __doc__ - - __module__ "
#define COROUTINES "coroutine async_generator"
#define NAMES "__name__ __qualname__ "
#define OLD_EXCEPTION "exception_type exception traceback "
#define LRU_CACHE "- - - - - - - cache - __wrapped__ - - "

/*
 * `words` are those that the type adds to its base:
 *
 *   name   a reference to an object     -    nothing that holds, or what the type itself declares
 *   *name  a buffer that it owns        =    an object that is only its storage
 *   ...    so are all further words
 *
 * Of a type's rows, the last one counts that is not too new and has the right number of words. If
 * none does, as after a change in a patch release, the words stay unknown.
 */
static const struct description {
	const char *names; /* by tp_name */
	int since;         /* minor version */
	enum base base;
	const char *words;
} descriptions[] = {
	{"int bool", 9, BASE_INT, "..."},
	{"float", 9, BASE_FLOAT, "..."},
	{"complex", 9, BASE_OTHER, "..."},
	{"bytes", 9, BASE_BYTES, "..."},
	{"str", 9, BASE_STRING, "..."},
	{"tuple", 9, BASE_TUPLE, "..."},
	{"list", 9, BASE_LIST, "..."},
	{"dict frozendict", 9, BASE_DICT, "..."},
	{"set frozenset", 9, BASE_SET, "..."},
	{"bytearray", 9, BASE_BYTEARRAY, "..."},
	{"code", 9, BASE_CODE, NULL},
	{"type", 9, BASE_TYPE, NULL},
	{"module", 9, BASE_MODULE, NULL},
	{"weakref weakproxy weakcallableproxy weakref.ReferenceType weakref.ProxyType "
	 "weakref.CallableProxyType",
	 9, BASE_OTHER, "- __callback__ ..."},
	{"mappingproxy", 9, BASE_OTHER, "="},
	{"dict_keys dict_values dict_items", 9, BASE_OTHER, "mapping"},
	{"list_iterator list_reverseiterator tuple_iterator", 9, BASE_OTHER, "- sequence"},
	{"dict_keyiterator dict_valueiterator dict_itemiterator", 9, BASE_OTHER,
	 "mapping - - item -"},
	{"set_iterator", 9, BASE_OTHER, "set - - -"},
	{"memoryview", 9, BASE_OTHER, "- = ..."},
	{"managedbuffer", 9, BASE_OTHER, "- - - obj ..."},

	{"collections.deque", 9, BASE_DEQUE, "..."},
	{"collections.OrderedDict", 9, BASE_OTHER, "*first - *nodes - - - - -"},
	{"_queue.SimpleQueue", 9, BASE_OTHER, "*lock - items - -"},
	{"_queue.SimpleQueue", 13, BASE_OTHER, "- - - *items - - -"},
	{"_thread._local", 9, BASE_OTHER, "key args keywords - threads callback"},
	{"_thread._local", 13, BASE_OTHER, "args keywords - threads watchdogs"},
	{"_thread._localdummy", 9, BASE_OTHER, "= -"},

	{"function", 9, BASE_FUNCTION,
	 "__code__ __globals__ __defaults__ __kwdefaults__ __closure__ __doc__ __name__ - - "
	 "__module__ __annotations__ __qualname__ -"},
	{"function", 10, BASE_FUNCTION, FUNCTION FUNCTION_REST "__annotations__ ..."},
	{"function", 12, BASE_FUNCTION,
	 FUNCTION FUNCTION_REST "__annotations__ __type_params__ - -"},
	{"function", 14, BASE_FUNCTION,
	 FUNCTION FUNCTION_REST "__annotations__ __annotate__ __type_params__ - -"},
	{"builtin_function_or_method", 9, BASE_OTHER, "- __self__ __module__ - -"},
	{"cell", 9, BASE_OTHER, "cell_contents"},
	{"functools._lru_cache_wrapper", 9, BASE_OTHER, LRU_CACHE "cache_info_type - -"},
	{"functools._lru_cache_wrapper", 10, BASE_OTHER,
	 LRU_CACHE "keyword_mark entry_type cache_info_type - -"},
	{"functools._lru_list_elem", 9, BASE_OTHER, "- - - key result"},

	{"BaseException", 9, BASE_OTHER, "- args __traceback__ __context__ __cause__ -"},
	{"BaseException", 11, BASE_OTHER, "- args __notes__ __traceback__ __context__ __cause__ -"},
	{"traceback", 9, BASE_TRACEBACK, "tb_next tb_frame -"},
	{"frame", 9, BASE_FRAME, "- f_back f_code f_builtins f_globals f_locals - - f_trace ..."},
	{"frame", 10, BASE_FRAME, "- f_back f_code f_builtins f_globals f_locals - f_trace ..."},
	{"frame", 11, BASE_FRAME, "f_back - f_trace ..."},
	{"frame", 13, BASE_FRAME, "f_back - f_trace - f_locals f_locals ..."},
	{"frame", 14, BASE_FRAME, "f_back - f_trace - f_locals f_locals f_locals ..."},
	{"generator", 9, BASE_GENERATOR, "= - code - " NAMES OLD_EXCEPTION "..."},
	{"generator", 10, BASE_GENERATOR, "= code - " NAMES OLD_EXCEPTION "..."},
	{"generator", 11, BASE_GENERATOR, "code - " NAMES "exception ..."},
	{"generator", 12, BASE_GENERATOR, "- " NAMES "exception ..."},
	{COROUTINES, 9, BASE_GENERATOR, "= - code - " NAMES OLD_EXCEPTION "- origin ..."},
	{COROUTINES, 10, BASE_GENERATOR, "= code - " NAMES OLD_EXCEPTION "- origin ..."},
	{COROUTINES, 11, BASE_GENERATOR, "code - " NAMES "exception - origin ..."},
	{COROUTINES, 12, BASE_GENERATOR, "- " NAMES "exception - origin ..."},
	{"coroutine_wrapper", 9, BASE_OTHER, "coroutine"},
	{"async_generator_asend", 9, BASE_OTHER, "generator value -"},

	{"_asyncio.Future", 9, BASE_OTHER,
	 FUTURE FUTURE_RESULT "- - - - error_type error traceback -"},
	{"_asyncio.Future", 10, BASE_OTHER,
	 FUTURE "_exception_tb " FUTURE_RESULT "- - - - error_type error traceback -"},
	{"_asyncio.Future", 11, BASE_OTHER,
	 FUTURE "_exception_tb " FUTURE_RESULT "- - - - _cancelled_exc"},
	{"_asyncio.Future", 13, BASE_OTHER,
	 FUTURE "_exception_tb " FUTURE_RESULT "_cancelled_exc -"},
	{"_asyncio.Future", 14, BASE_OTHER,
	 FUTURE "_exception_tb " FUTURE_RESULT "_cancelled_exc _asyncio_awaited_by -"},
	{"_asyncio.Task", 9, BASE_TASK, "_fut_waiter _coro _name _context ..."},
	{"_asyncio.Task", 13, BASE_TASK, "- _fut_waiter _coro _name _context ..."},
	{"_asyncio.FutureIter", 9, BASE_OTHER, "future"},
	{"TaskStepMethWrapper _asyncio.TaskStepMethWrapper", 9, BASE_OTHER, "__self__ argument"},
	{"TaskWakeupMethWrapper", 9, BASE_OTHER, "__self__"},

	{"Context _contextvars.Context", 9, BASE_CONTEXT, "previous = - -"},
	{"ContextVar _contextvars.ContextVar", 9, BASE_CONTEXT_VARIABLE, "name default - - - -"},
	{"Token _contextvars.Token", 9, BASE_OTHER, "context var old_value -"},
	{"hamt", 9, BASE_OTHER, "= - -"},
	{"hamt_bitmap_node hamt_collision_node", 9, BASE_CONTEXT_PAIRS, "..."},
	{"hamt_array_node", 9, BASE_CONTEXT_BRANCHES, "..."},

	{"greenlet.greenlet", 9, BASE_GREENLET, "- - *state"},
	{"numpy.ndarray", 9, BASE_ARRAY, "- - - - base dtype ..."},
};

static bool has_word(const char *words, const char *word)
{
	size_t length = strlen(word);
	for (const char *at = words; length && (at = strstr(at, word)); at += length)
		if ((at == words || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
			return true;
	return false;
}

static bool fits(const struct description *description, uint64_t word_count)
{
	if (!description->words || g_str_has_suffix(description->words, "..."))
		return true;
	for (const char *at = description->words; at; at = strchr(at + 1, ' '))
		word_count--;
	return word_count == 0;
}

static const struct description *find_description(const struct python *python, target_addr type,
						  uint64_t word_count)
{
	target_addr name_address = image_word(python->image, type + python->layout.type_name);
	/* A class of the program's, or Cython's own "generator", is not the interpreter's. */
	const char *name = image_string(python->image, name_address, LONGEST_NAME);
	if (!name || (!strchr(name, '.') && !range_has(python->module->range, name_address) &&
		      !g_str_has_suffix(name, "MethWrapper")))
		return NULL;
	for (size_t i = G_N_ELEMENTS(descriptions); i--;)
		if (descriptions[i].since <= python->layout.minor &&
		    has_word(descriptions[i].names, name) && fits(&descriptions[i], word_count))
			return &descriptions[i];
	return NULL;
}

static void set_field(struct python_type *type, int64_t offset, struct field field)
{
	if (offset > 0 && offset % TARGET_WORD == 0 && offset / TARGET_WORD < type->field_count)
		type->fields[offset / TARGET_WORD] = field;
}

static void set_reference(struct python_type *type, int64_t offset, const char *name)
{
	set_field(type, offset, (struct field){.name = name, .kind = REFERENCE_OWNED});
}

static struct field parse_word(const char *word)
{
	if (!word || word[0] == '-' || word[0] == '.')
		return (struct field){.kind = REFERENCE_NONE};
	if (word[0] == '*')
		return (struct field){.name = g_intern_string(word + 1), .kind = REFERENCE_BUFFER};
	return (struct field){.name = word[0] == '=' ? "" : g_intern_string(word),
			      .kind = REFERENCE_OWNED};
}

static void apply_words(struct python_type *type, const char *text, uint64_t first, uint64_t end)
{
	g_auto(GStrv) words = g_strsplit(text, " ", 0);
	char **word = words;
	for (uint64_t i = first; i < MIN(end, type->field_count); i++, word += *word != NULL)
		type->fields[i] = parse_word(*word);
}

static void apply_members(const struct python *python, struct python_type *type,
			  target_addr members)
{
	enum {
		T_OBJECT = 6,
		T_OBJECT_EX = 16
	};
	struct {
		target_addr name;
		uint32_t type;
		uint64_t offset, flags;
		target_addr doc;
	} member;
	for (int i = 0; i < MAX_FIELDS; i++, members += sizeof(member)) {
		if (!image_read(python->image, members, &member, sizeof(member)) || !member.name)
			return;
		uint64_t word = member.offset / TARGET_WORD;
		if ((member.type == T_OBJECT || member.type == T_OBJECT_EX) &&
		    word < type->field_count && type->fields[word].kind == REFERENCE_UNKNOWN)
			set_field(type, (int64_t)member.offset,
				  (struct field){
					  image_string(python->image, member.name, LONGEST_NAME)
						  ?: ELLIPSIS,
					  REFERENCE_OWNED, member.name});
	}
}

/* Those of classes and code objects, whose places the layout has. */
static void apply_layout(const struct python_layout *layout, struct python_type *type)
{
	if (type->base == BASE_TYPE) {
		set_reference(type, layout->type_base, "__base__");
		set_reference(type, layout->type_bases, "__bases__");
		set_reference(type, layout->type_mro, "__mro__");
		set_reference(type, layout->type_subclasses, "__subclasses__");
		set_reference(type, layout->type_short_name, "__name__");
		set_reference(type, layout->type_qualified_name, "__qualname__");
		set_field(type, layout->type_shared_keys, (struct field){.kind = REFERENCE_NONE});
	} else if (type->base == BASE_CODE) {
		set_reference(type, layout->code_local_names, "co_varnames");
		set_reference(type, layout->code_local_kinds, "co_localspluskinds");
		set_reference(type, layout->code_lines, "co_linetable");
	}
}

static void inherit(const struct python *python, struct python_type *type, target_addr from,
		    int depth)
{
	const struct image *image = python->image;
	const struct python_layout *layout = &python->layout;
	target_addr base = image_word(image, from + layout->type_base);
	if (base && depth < MAX_DEPTH)
		inherit(python, type, base, depth + 1);
	uint64_t first =
		MAX(image_word(image, base + layout->type_basic_size), (uint64_t)layout->header) /
		TARGET_WORD;
	uint64_t end = image_word(image, from + layout->type_basic_size) / TARGET_WORD;
	const struct description *description = find_description(python, from, end - first);
	if (description && description->base != BASE_OTHER) {
		type->base = description->base;
		type->is_subclass = depth > 0;
	}
	if (description && description->words)
		apply_words(type, description->words, first, end);
	apply_members(python, type, image_word(image, from + layout->type_members));
}

void descriptions_apply(const struct python *python, struct python_type *type)
{
	const struct python_layout *layout = &python->layout;
	type->field_count = MIN(type->size / TARGET_WORD, MAX_FIELDS);
	type->fields = g_new0(struct field, type->field_count);
	inherit(python, type, type->address, 0);
	apply_layout(layout, type);
	set_field(type, type->dict_offset,
		  (struct field){.name = "", .kind = REFERENCE_ATTRIBUTES});
	set_field(type,
		  (int64_t)image_word(python->image, type->address + layout->type_weaklist_offset),
		  (struct field){.kind = REFERENCE_NONE});
	/* A subclass of these may seem to have fields, but that is where the items are. */
	if (type->base == BASE_TUPLE || type->base == BASE_INT || type->base == BASE_BYTES)
		for (unsigned i = 0; i < type->field_count; i++)
			type->fields[i] = (struct field){.kind = REFERENCE_NONE};
	type->fields_end = type->field_count;
	while (type->fields_end && type->fields[type->fields_end - 1].kind == REFERENCE_NONE)
		type->fields_end--;
}

target_addr descriptions_read(const struct python *python, target_addr object, const char *name)
{
	const struct python_type *type = python_type_of(python, object);
	for (uint64_t i = 0; type && i < type->fields_end; i++)
		if (g_strcmp0(type->fields[i].name, name) == 0)
			return image_word(python->image, object + i * TARGET_WORD);
	return 0;
}

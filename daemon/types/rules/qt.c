/*
 * The rules (see rules.h) for Qt 5 and 6. Layouts are those of qarraydata.h, qlist.h, qhash.h,
 * qmap.h and qobject.h, which are fixed for a major version. Qt 6's QMap wraps a std::map.
 */
#include "types/rules/qt.h"

#include "types/rules/stand_in.h"

/* QArrayData, and Qt 5's QListData::Data. */
enum {
	QT5_ARRAY_SIZE = 4,
	QT5_ARRAY_HEADER = 24,
	QT5_LIST_BEGIN = 8,
	QT5_LIST_END = 12,
	QT5_LIST_HEADER = 16,
	QT6_ARRAY_HEADER = 16,
};

/* By the library or, where that is linked statically, by a class that only one version has. */
static unsigned qt_version(struct catalog *catalog)
{
	FOR_EACH_POINTER (const struct module, module, catalog->image->modules) {
		if (g_str_has_prefix(module_name(module), "libQt5Core."))
			return 5;
		if (g_str_has_prefix(module_name(module), "libQt6Core."))
			return 6;
	}
	if (!catalog->modules->len)
		return 0;
	const struct dwarf_index *program = catalog_index(catalog, catalog->modules->pdata[0]);
	return dwarf_index_definitions(program, "QArrayDataPointer") ? 6
	       : dwarf_index_definitions(program, "QListData")       ? 5
								     : 0;
}

static void follow_qt5_array(const struct container *array)
{
	uint32_t size = container_read_u32(array, container_pointer(array) + QT5_ARRAY_SIZE);
	container_own_array(array, size, (struct elements){.count = size});
}

static void follow_qt5_list(const struct container *list)
{
	uint32_t begin = container_read_u32(list, container_pointer(list) + QT5_LIST_BEGIN);
	uint32_t end = container_read_u32(list, container_pointer(list) + QT5_LIST_END);
	if (begin <= end)
		container_own_array(list, end, (struct elements){begin, end - begin, 0});
}

/* After the pointer to the header come one to the first element, and the size. */
static void follow_qt6_array(const struct container *array)
{
	uint64_t skipped =
		container_field(array, 0) - container_pointer(array) - array->slot->shape->offset;
	uint64_t first = skipped / container_stride(array), size = container_field(array, 1);
	if (container_pointer(array) && first <= INT32_MAX && size <= INT32_MAX)
		container_own_array(array, first + size, (struct elements){first, size, 0});
}

static struct type *array_of(struct catalog *catalog, struct type *element)
{
	unsigned version = qt_version(catalog);
	if (!version || !element || !element->size)
		return NULL;
	uint64_t header = version == 5 ? QT5_ARRAY_HEADER : QT6_ARRAY_HEADER;
	struct lead lead = {SHAPE_SPAN,
			    .header = align_up(header, type_alignment(catalog, element)),
			    .follow = version == 5 ? follow_qt5_array : follow_qt6_array,
			    .fields = {type_integer_at(TARGET_WORD, TARGET_WORD),
				       type_integer_at(2 * (int64_t)TARGET_WORD, TARGET_WORD)}};
	return type_lead(catalog, element, &lead);
}

/*
 * Qt 5 keeps an element in the list's own word if it is small and declared movable, as pointers,
 * numbers and Qt's own classes are. Of other small classes that is not known, nor followed.
 */
static struct type *list_of(struct catalog *catalog, struct type *element)
{
	if (qt_version(catalog) != 5)
		return array_of(catalog, element);
	if (!element || !element->size)
		return NULL;
	struct type *word = element;
	if (element->size > TARGET_WORD)
		word = type_lead(catalog, element, &(struct lead){.form = SHAPE_SINGLE});
	else if (type_is_record(element) && (element->name ?: "")[0] != 'Q')
		word = rules_void_pointer(catalog);
	else if (element->size < TARGET_WORD)
		word = type_scalar(catalog, element->name ?: "int", TARGET_WORD);
	struct lead lead = {SHAPE_SPAN, .header = QT5_LIST_HEADER, .follow = follow_qt5_list};
	return type_lead(catalog, word, &lead);
}

static struct type *string_rule(struct catalog *catalog, struct type *type G_GNUC_UNUSED)
{
	return array_of(catalog, type_scalar(catalog, "QChar", 2));
}

static struct type *byte_array_rule(struct catalog *catalog, struct type *type G_GNUC_UNUSED)
{
	return array_of(catalog, type_scalar(catalog, "char", 1));
}

static struct type *vector_rule(struct catalog *catalog, struct type *type)
{
	return array_of(catalog, type_parameter(catalog, type, 0));
}

static struct type *list_rule(struct catalog *catalog, struct type *type)
{
	return list_of(catalog, type_parameter(catalog, type, 0));
}

/* The last node of each chain points back to the data. */
static struct type *qt5_hash(struct catalog *catalog, struct type *type, struct type *key,
			     struct type *value)
{
	enum {
		BUCKETS_TO_THEIR_NUMBER = 24
	};
	struct type *node = rules_part(catalog, type, "node");
	struct type *link = type_lead(
		catalog, node, &(struct lead){SHAPE_SINGLE, node->name, .may_be_sentinel = true});
	struct lead buckets = {SHAPE_SPAN, rules_key(catalog, type, "buckets"),
			       .follow = container_follow_counted,
			       .fields = {type_integer_at(BUCKETS_TO_THEIR_NUMBER, sizeof(int))}};
	if (!RULES_LAY_OUT(catalog, node, {"next", .type = link},
			   rules_integers(catalog, 1, sizeof(int)), {"key", .type = key},
			   {"value", .type = value}))
		return NULL;
	return RULES_LAY_OUT(catalog, rules_part(catalog, type, "data"),
			     rules_integers(catalog, 1, TARGET_WORD),
			     {"buckets", .type = type_lead(catalog, link, &buckets)},
			     rules_integers(catalog, 4, TARGET_WORD));
}

/* QHashPrivate::Span: for each of its buckets the index of an entry, and then the entries. */
enum {
	SPAN_SHIFT = 7,
	SPAN_BUCKETS = 1 << SPAN_SHIFT,
	SPAN_UNUSED = 0xff,
};

/* Removing leaves holes among the entries, and then any of them may be stale. */
static void follow_entries(const struct container *span)
{
	uint64_t used = 0, end = 0;
	for (int64_t i = -SPAN_BUCKETS; i < 0; i++) {
		uint64_t entry = instance_number(span->instance, span->at, type_integer_at(i, 1));
		used += entry != SPAN_UNUSED;
		end = entry == SPAN_UNUSED ? end : MAX(end, entry + 1);
	}
	const struct shape *shape = span->slot->shape;
	if (used < end)
		shape = shape_as(span->catalog, span->worker, shape, SHAPE_ARRAY, 0);
	span->own(span, (struct owned){container_pointer(span),
				       container_bytes(span, end),
				       false,
				       shape,
				       {.count = end}});
}

static struct type *qt6_hash(struct catalog *catalog, struct type *type, struct type *key,
			     struct type *value)
{
	struct type *entry = RULES_LAY_OUT(catalog, type_struct(catalog, NULL, 0),
					   {"key", .type = key}, {"value", .type = value});
	if (!entry)
		return NULL;
	struct lead entries = {SHAPE_SPAN, rules_key(catalog, type, "entries"),
			       .follow = follow_entries};
	struct type *span = RULES_LAY_OUT(catalog, type_struct(catalog, NULL, 0),
					  rules_integers(catalog, SPAN_BUCKETS, 1),
					  {"entries", .type = type_lead(catalog, entry, &entries)},
					  rules_integers(catalog, 2, 1));
	/* The spans follow the count of new[]. The number of buckets is two words before them. */
	struct lead spans = {
		SHAPE_SPAN,
		rules_key(catalog, type, "buckets"),
		.past = TARGET_WORD,
		.header = TARGET_WORD,
		.follow = container_follow_counted,
		.fields = {{-2 * (int64_t)TARGET_WORD, TARGET_WORD, SPAN_SHIFT, UINT64_MAX}}};
	return RULES_LAY_OUT(catalog, rules_part(catalog, type, "data"),
			     rules_integers(catalog, 4, TARGET_WORD),
			     {"spans", .type = type_lead(catalog, span, &spans)});
}

/* A set has no second argument, and so no value. */
static struct type *hash_rule(struct catalog *catalog, struct type *type)
{
	unsigned version = qt_version(catalog);
	struct type *key = type_parameter(catalog, type, 0);
	struct type *value = type_parameter(catalog, type, 1) ?: type_void(catalog);
	return version ? rules_to_part(catalog, (version == 5 ? qt5_hash : qt6_hash)(catalog, type,
										     key, value))
		       : NULL;
}

static struct type *map_rule(struct catalog *catalog, struct type *type)
{
	struct type *node = rules_part(catalog, type, "node");
	struct type *link = rules_to_part(catalog, node);
	struct member two_words = rules_integers(catalog, 2, TARGET_WORD);
	if (qt_version(catalog) != 5 ||
	    !RULES_LAY_OUT(catalog, node, rules_integers(catalog, 1, TARGET_WORD),
			   {"left", .type = link}, {"right", .type = link},
			   {"key", .type = type_parameter(catalog, type, 0)},
			   {"value", .type = type_parameter(catalog, type, 1)}))
		return NULL;
	return rules_to_part(catalog, RULES_LAY_OUT(catalog, rules_part(catalog, type, "data"),
						    two_words, {"root", .type = link}, two_words));
}

/* Compilers leave this class out. What its pointer leads to is then named by its vtable. */
static struct type *object_rule(struct catalog *catalog, struct type *type)
{
	struct type *data =
		type_pointer(catalog, type_name_only(catalog, "QObjectData"), NULL, NULL);
	return type->is_declaration && qt_version(catalog)
		       ? RULES_LAY_OUT(catalog, type_struct(catalog, NULL, 0),
				       rules_integers(catalog, 1, TARGET_WORD),
				       {"d_ptr", .type = data})
		       : NULL;
}

struct type *rules_qt_object_data(struct catalog *catalog, const char *name)
{
	struct type *object = type_pointer(catalog, type_name_only(catalog, "QObject"), NULL, NULL);
	struct member word = rules_integers(catalog, 1, TARGET_WORD);
	struct type *data = type_struct(catalog, NULL, 0);
	data->name = name;
	/* The object and its parent are left out: they hold this, and not the other way round. */
	return RULES_LAY_OUT(catalog, data, word, word, word,
			     {"children", .type = list_of(catalog, object)},
			     {.type = rules_unknown_words(catalog, 0)});
}

const struct rule rules_qt[] = {
	{"QString", string_rule},
	{"QByteArray", byte_array_rule},
	{"QVector", vector_rule},
	{"QList", list_rule},
	{"QHash", hash_rule},
	{"QSet", hash_rule},
	{"QMap", map_rule},
	{"QObject", object_rule},
	{0},
};

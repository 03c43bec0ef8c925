#include "heap/python/layout.h"

#include <string.h>

#include "heap/python/columns.h"
#include "image/symbols.h"

static const struct row {
	size_t member;
	int values[PYTHON_COLUMNS];
} rows[] = {
#define ROW(name, ...) {offsetof(struct python_layout, name), {__VA_ARGS__}},
#include "heap/python/offsets.def"
};

/* How _PyRuntime starts from 3.13 on. */
struct debug_offsets {
	char cookie[8];
	uint64_t version, is_free_threaded;
};

struct version {
	int major, minor;
	bool is_early; /* an alpha or a beta, whose structures may not be the final ones */
};

static struct version find_version(const struct image *image, const struct module *module)
{
	enum {
		RELEASE_CANDIDATE = 0xc
	};
	struct symbol symbol;
	if (symbols_find(module, "Py_Version", &symbol)) {
		uint32_t hex = image_word(image, symbol.range.start); /* as PY_VERSION_HEX */
		return (struct version){(int)(hex >> 24), (int)(hex >> 16 & 0xff),
					(hex >> 4 & 0xf) < RELEASE_CANDIDATE};
	}
	/* Before 3.11 the number is not exported. Each of these came with that version. */
	if (symbols_find(module, "Py_NewRef", &symbol))
		return (struct version){3, 10, false};
	if (symbols_find(module, "PyCMethod_New", &symbol))
		return (struct version){3, 9, false};
	return (struct version){0};
}

/* False if the interpreter's description of itself is missing or absurd. */
static bool fill(const struct image *image, target_addr runtime, int column,
		 struct python_layout *layout)
{
	for (const struct row *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
		int value = row->values[column];
		if (value >= PYTHON_DESCRIBED) {
			uint64_t described;
			if (!image_read(image, runtime + value - PYTHON_DESCRIBED, &described,
					sizeof(described)) ||
			    described >= PYTHON_DESCRIBED)
				return false;
			value = (int)described;
		}
		G_STRUCT_MEMBER(int, layout, row->member) = value;
	}
	/* Hot loops read these without a check, within what they know to be there. */
	return layout->object_type + TARGET_WORD == layout->header &&
	       layout->header == (layout->is_free_threaded ? 4 : 2) * TARGET_WORD &&
	       MAX(layout->type_flags, layout->type_basic_size) < layout->type_subclasses;
}

/* A build with Py_TRACE_REFS, or one that someone has changed, fails this. */
static bool fits(const struct image *image, const struct python_layout *layout,
		 target_addr type_of_types)
{
	const char *name = image_string(image, image_word(image, type_of_types + layout->type_name),
					strlen("type"));
	return image_word(image, type_of_types + layout->object_type) == type_of_types &&
	       g_strcmp0(name, "type") == 0;
}

static enum values_place place_of_values(int minor)
{
	return minor <= 10   ? VALUES_IN_DICT
	       : minor == 11 ? VALUES_BESIDE_DICT
	       : minor == 12 ? VALUES_TAGGED_AS_DICT
			     : VALUES_INLINE;
}

bool layout_find(const struct image *image, const struct module *module, target_addr runtime,
		 target_addr type_of_types, struct python_layout *layout, struct notes *notes)
{
	struct version version = find_version(image, module);
	struct debug_offsets described;
	bool is_free_threaded =
		image_read(image, runtime, &described, sizeof(described)) &&
		memcmp(described.cookie, "xdebugpy", sizeof(described.cookie)) == 0 &&
		described.is_free_threaded;
	*layout = (struct python_layout){.minor = version.minor,
					 .is_free_threaded = is_free_threaded,
					 .values = place_of_values(version.minor)};
	int column = version.major == 3 ? python_column(version.minor, is_free_threaded) : -1;
	if (column >= 0 && !version.is_early && fill(image, runtime, column, layout) &&
	    fits(image, layout, type_of_types))
		return true;

	g_autofree char *which =
		!version.major ? g_strdup_printf("a CPython before 3.%d", PYTHON_OLDEST)
			       : g_strdup_printf("%s%sCPython %d.%d",
						 column < 0         ? ""
						 : version.is_early ? "an alpha or beta of "
								    : "an unusual build of ",
						 is_free_threaded ? "free-threaded " : "",
						 version.major, version.minor);
	notes_add(
		notes, NOTE_PARTIAL,
		"this is %s, so only its malloc heap is counted; heapcensus reads Python's own objects in 3.%d to 3.%d, and in free-threaded 3.%d and 3.%d",
		which, PYTHON_OLDEST, PYTHON_NEWEST, PYTHON_OLDEST_FREE_THREADED,
		PYTHON_NEWEST_FREE_THREADED);
	return false;
}

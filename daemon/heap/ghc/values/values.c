#include "heap/ghc/values/values.h"

#include <inttypes.h>
#include <string.h>

#include "heap/ghc/code_names.h"
#include "heap/ghc/origins.h"
#include "heap/ghc/values/literal.h"
#include "heap/ghc/z_code.h"

struct writer {
	const struct ghc *ghc;
	GString *text;
	size_t max_length;
};

struct closure {
	target_addr address;
	struct info *info; /* NULL if there is none */
};

/* Where a value stands. As an argument, an application or a negative number needs parentheses. */
enum position {
	ALONE,
	AS_ARGUMENT
};

static void write_value(const struct writer *writer, uint64_t pointer, unsigned depth,
			enum position position);

static struct closure closure_at(const struct writer *writer, uint64_t pointer)
{
	target_addr address = closure_value(writer->ghc, pointer);
	return (struct closure){address, closure_info(writer->ghc, address)};
}

static uint64_t word_at(const struct writer *writer, target_addr address)
{
	return image_word(writer->ghc->image, address);
}

/* A constructor's fields are its pointers and then its unboxed words, counted from 0. */
static uint64_t field_of(const struct writer *writer, struct closure closure, uint64_t index)
{
	return word_at(writer, closure.address + PAYLOAD + index * TARGET_WORD);
}

static bool is_full(const struct writer *writer)
{
	return writer->text->len >= writer->max_length;
}

static void put(const struct writer *writer, const char *text)
{
	g_string_append(writer->text, text);
}

/* By the end of its name, since a package has a version, and GHC 9.10 has moved some modules. */
static bool is_constructor(struct closure closure, const char *name, uint32_t pointers)
{
	const char *own = closure.info ? closure.info->constructor : NULL;
	return own && closure.info->pointers == pointers && g_str_has_suffix(own, name);
}

static bool is_cons(struct closure closure)
{
	return is_constructor(closure, "GHC.Types.:", 2);
}

static bool is_nil(struct closure closure)
{
	return is_constructor(closure, "GHC.Types.[]", 0);
}

static bool is_character(struct closure closure)
{
	return is_constructor(closure, "GHC.Types.C#", 0);
}

/* False unless it is a number or a character, which are boxes around one word. */
static bool write_box(const struct writer *writer, struct closure closure)
{
	static const struct {
		const char *name;
		int bits; /* negative if it is signed */
	} integers[] = {
		{"GHC.Types.I#", -64}, {"GHC.Num.Integer.IS", -64}, {".Int.I64#", -64},
		{".Int.I32#", -32},    {".Int.I16#", -16},          {".Int.I8#", -8},
		{"GHC.Types.W#", 64},  {"GHC.Num.Natural.NS", 64},  {".Word.W64#", 64},
		{".Word.W32#", 32},    {".Word.W16#", 16},          {".Word.W8#", 8},
	};
	union {
		uint64_t word;
		double real;
		float single;
	} value = {field_of(writer, closure, 0)};
	for (size_t i = 0; i < G_N_ELEMENTS(integers); i++) {
		if (!is_constructor(closure, integers[i].name, 0))
			continue;
		unsigned unused = 64 - ABS(integers[i].bits);
		if (integers[i].bits < 0)
			g_string_append_printf(writer->text, "%" PRId64,
					       (int64_t)(value.word << unused) >> unused);
		else
			g_string_append_printf(writer->text, "%" PRIu64,
					       value.word << unused >> unused);
		return true;
	}
	bool is_single = is_constructor(closure, "GHC.Types.F#", 0);
	if (is_single || is_constructor(closure, "GHC.Types.D#", 0)) {
		literal_append_real(writer->text, is_single ? value.single : value.real, is_single);
	} else if (is_character(closure)) {
		literal_append_character(g_string_append_c(writer->text, '\''),
					 (uint32_t)value.word, '\'', 0);
		put(writer, "'");
	} else {
		return false;
	}
	return true;
}

static bool write_bytes(const struct writer *writer, target_addr start, uint64_t size,
			enum contents_encoding encoding)
{
	/* No character has more than four bytes, so what is left out is past the limit anyway. */
	size = MIN(size, 4 * (writer->max_length + 1));
	const uint8_t *bytes = image_view(writer->ghc->image, start, size);
	if (bytes || !size)
		literal_append_string(writer->text, bytes, size, encoding, writer->max_length);
	return bytes || !size;
}

/* False unless it is a Text or a ByteString. The text package has UTF-8 from version 2 on. */
static bool write_packed_string(const struct writer *writer, struct closure closure)
{
	uint64_t first = field_of(writer, closure, 1), second = field_of(writer, closure, 2);
	if (is_constructor(closure, "Data.Text.Internal.Text", 1)) {
		unsigned unit = g_str_has_prefix(closure.info->constructor, "text-1.") ? 2 : 1;
		target_addr array = ghc_untag(field_of(writer, closure, 0));
		return write_bytes(writer, array + BYTE_ARRAY_BYTES + first * unit, second * unit,
				   unit == 2 ? CONTENTS_UTF16 : CONTENTS_BYTES);
	}
	if (is_constructor(closure, "Data.ByteString.Internal.PS", 1))
		return write_bytes(writer, first + second, field_of(writer, closure, 3),
				   CONTENTS_LATIN1);
	return (is_constructor(closure, "Data.ByteString.Internal.BS", 1) ||
		is_constructor(closure, "Data.ByteString.Internal.Type.BS", 1)) &&
	       write_bytes(writer, first, second, CONTENTS_LATIN1);
}

static struct closure tail_of(const struct writer *writer, struct closure cell)
{
	return closure_at(writer, field_of(writer, cell, 1));
}

/* The character in a cell of a list, or 0. */
static uint32_t character_in(const struct writer *writer, struct closure cell)
{
	struct closure head =
		is_cons(cell) ? closure_at(writer, field_of(writer, cell, 0)) : (struct closure){0};
	return is_character(head) ? field_of(writer, head, 0) : 0;
}

/* Each of these two returns the cell at which it has stopped. */
static struct closure write_characters(const struct writer *writer, struct closure cell)
{
	put(writer, "\"");
	for (; character_in(writer, cell) && !is_full(writer); cell = tail_of(writer, cell))
		literal_append_character(writer->text, character_in(writer, cell), '"',
					 character_in(writer, tail_of(writer, cell)));
	put(writer, "\"");
	return cell;
}

static struct closure write_elements(const struct writer *writer, struct closure cell,
				     unsigned depth)
{
	const char *separator = "[";
	do {
		put(writer, separator);
		write_value(writer, field_of(writer, cell, 0), depth - 1, ALONE);
		separator = ",";
		cell = tail_of(writer, cell);
	} while (is_cons(cell) && !is_full(writer));
	put(writer, is_cons(cell) ? ",...]" : "]");
	return cell;
}

/* Returns whether it took an operator: "ab" ++ <thunk> has a tail that is not evaluated yet. */
static bool write_list(const struct writer *writer, struct closure list, unsigned depth)
{
	bool is_string = character_in(writer, list);
	struct closure rest =
		is_string ? write_characters(writer, list) : write_elements(writer, list, depth);
	if (is_nil(rest) || (is_cons(rest) && is_full(writer))) {
		put(writer, is_string && is_cons(rest) ? "..." : "");
		return false;
	}
	put(writer, " ++ ");
	write_value(writer, rest.address, depth - 1, ALONE);
	return true;
}

/* Writes `count` pointers, with a separator before all but the first. */
static void write_pointers(const struct writer *writer, target_addr first, uint64_t count,
			   unsigned depth, const char *separator)
{
	for (uint64_t i = 0; i < count; i++) {
		put(writer, i ? separator : "");
		if (is_full(writer)) {
			put(writer, "...");
			return;
		}
		write_value(writer, word_at(writer, first + i * TARGET_WORD), depth - 1,
			    *separator == ' ' ? AS_ARGUMENT : ALONE);
	}
}

/* A constructor with no fields claims one word all the same. Only static closures have none. */
static uint64_t count_words(const struct writer *writer, struct closure closure)
{
	const struct info *info = closure.info;
	uint64_t count = (info->size - PAYLOAD) / TARGET_WORD - info->pointers;
	if (count != 1 || info->pointers || range_has(writer->ghc->span, closure.address))
		return count;
	uint64_t next = field_of(writer, closure, 0);
	return next && !modules_find(writer->ghc->image->modules, next);
}

/* Returns whether it has arguments. */
static bool write_fields(const struct writer *writer, struct closure closure, unsigned depth)
{
	const char *name = z_code_constructor_name(closure.info->constructor);
	uint64_t pointers = closure.info->pointers, words = count_words(writer, closure);
	if (g_str_has_prefix(name, "(,")) {
		put(writer, "(");
		write_pointers(writer, closure.address + PAYLOAD, pointers, depth, ",");
		put(writer, ")");
		return false;
	}
	g_string_append_printf(writer->text, name[0] == ':' ? "(%s)%s" : "%s%s", name,
			       pointers ? " " : "");
	write_pointers(writer, closure.address + PAYLOAD, pointers, depth, " ");
	for (uint64_t i = 0; i < words && !is_full(writer); i++) {
		size_t start = g_string_append_c(writer->text, ' ')->len;
		literal_append_word(writer->text, writer->ghc->image,
				    field_of(writer, closure, pointers + i));
		if (writer->text->str[start] == '-')
			g_string_append_c(g_string_insert_c(writer->text, (gssize)start, '('), ')');
		put(writer, is_full(writer) && i + 1 < words ? " ..." : "");
	}
	return pointers || words;
}

/* This and the next two return whether what they wrote needs parentheses as an argument. */
static bool write_constructor(const struct writer *writer, struct closure closure, unsigned depth)
{
	size_t start = writer->text->len;
	if (write_box(writer, closure) || write_packed_string(writer, closure))
		return writer->text->str[start] == '-';
	if (!depth && closure.info->pointers && !character_in(writer, closure)) {
		put(writer, "...");
		return false;
	}
	return is_cons(closure) ? write_list(writer, closure, MAX(depth, 1))
				: write_fields(writer, closure, MAX(depth, 1));
}

static void write_code(const struct writer *writer, struct closure closure, unsigned depth)
{
	const struct code_name *name = origins_of(writer->ghc, closure.info);
	bool is_function = closure.info->type <= TYPE_FUN_STATIC;
	if (closure.info->type == TYPE_FUN_STATIC && name->binding && !name->is_near) {
		put(writer, name->binding);
		return;
	}
	put(writer, is_function ? "<function" : "<thunk");
	if (name->is_application && depth) {
		put(writer, ": ");
		write_pointers(writer, closure.address + THUNK_PAYLOAD, closure.info->pointers,
			       depth, " ");
	} else if (name->binding || name->file) {
		put(writer, name->binding && name->is_near ? " " : " in ");
		code_names_append_briefly(writer->text, name);
	}
	put(writer, ">");
}

/* What holds other values: "<IORef: 5>", "<array of 2: 'a','b'>". */
static void write_holder(const struct writer *writer, const char *label, target_addr first,
			 uint64_t count, unsigned depth)
{
	g_string_append_printf(writer->text, "<%s%s", label, depth && count ? ": " : "");
	if (depth)
		write_pointers(writer, first, count, depth, ",");
	put(writer, ">");
}

static void write_array(const struct writer *writer, struct closure array, unsigned depth)
{
	uint64_t length = word_at(writer, array.address + ARRAY_LENGTH);
	g_autofree char *label = g_strdup_printf("array of %" PRIu64, length);
	write_holder(writer, label, array.address + array.info->size, length, depth);
}

/* An empty one holds the runtime's end-of-queue closure, a constructor of no package. */
static void write_mvar(const struct writer *writer, target_addr mvar, unsigned depth)
{
	const struct info *value = closure_at(writer, word_at(writer, mvar + MVAR_VALUE)).info;
	if (value && g_strcmp0(value->constructor, "END_TSO_QUEUE") == 0)
		put(writer, "<empty MVar>");
	else
		write_holder(writer, "MVar", mvar + MVAR_VALUE, 1, depth);
}

static void write_primitive(const struct writer *writer, struct closure closure, unsigned depth)
{
	struct contents bytes;
	switch (closure.info->type) {
	case TYPE_FUN ... TYPE_THUNK_STATIC:
		write_code(writer, closure, depth);
		return;
	case TYPE_AP:
	case TYPE_PAP:
		write_holder(
			writer, closure.info->type == TYPE_AP ? "thunk" : "partial application",
			origins_applied_slot(writer->ghc, closure.address, closure.info), 1, depth);
		return;
	case TYPE_THUNK_SELECTOR:
		write_holder(writer, "thunk for a field of", closure.address + THUNK_PAYLOAD, 1,
			     depth);
		return;
	case TYPE_BLACKHOLE:
		put(writer, "<thunk in evaluation>");
		return;
	case TYPE_MVAR_CLEAN:
	case TYPE_MVAR_DIRTY:
		write_mvar(writer, closure.address, depth);
		return;
	case TYPE_TVAR:
		write_holder(writer, "TVar", closure.address + TVAR_VALUE, 1, depth);
		return;
	case TYPE_MUT_VAR_CLEAN:
	case TYPE_MUT_VAR_DIRTY:
		write_holder(writer, "IORef", closure.address + PAYLOAD, 1, depth);
		return;
	case TYPE_MUT_ARR_PTRS_CLEAN ... TYPE_MUT_ARR_PTRS_FROZEN_CLEAN:
	case TYPE_SMALL_MUT_ARR_PTRS_CLEAN ... TYPE_SMALL_MUT_ARR_PTRS_FROZEN_CLEAN:
		write_array(writer, closure, depth);
		return;
	case TYPE_TSO:
		put(writer, "<");
		tso_append_name(writer->ghc, closure.address, true, writer->text);
		put(writer, ">");
		return;
	default:
		if (!values_byte_array(writer->ghc, closure.address, &bytes) ||
		    !write_bytes(writer, bytes.range.start, range_size(bytes.range),
				 bytes.encoding))
			write_holder(writer, info_type_name(closure.info->type), 0, 0, 0);
	}
}

static void write_value(const struct writer *writer, uint64_t pointer, unsigned depth,
			enum position position)
{
	struct closure closure = closure_at(writer, pointer);
	size_t start = writer->text->len;
	if (!closure.info)
		g_string_append_printf(writer->text, "<no closure at %#" PRIx64 ">",
				       closure.address);
	else if (!closure.info->constructor)
		write_primitive(writer, closure, depth);
	else if (write_constructor(writer, closure, depth) && position == AS_ARGUMENT)
		g_string_append_c(g_string_insert_c(writer->text, (gssize)start, '('), ')');
}

void values_append(const struct ghc *ghc, GString *text, uint64_t pointer, unsigned depth,
		   size_t max_length)
{
	write_value(&(struct writer){ghc, text, max_length}, pointer, depth, ALONE);
}

/* The array of an old Text is told by the zero bytes in its first characters. */
static bool looks_like_utf16(const uint8_t *bytes, uint64_t size)
{
	enum {
		SAMPLE = 8
	};
	if (size < SAMPLE || size % 2)
		return false;
	for (size_t i = 0; i < SAMPLE; i += 2)
		if (bytes[i] < ' ' || bytes[i + 1])
			return false;
	return true;
}

bool values_byte_array(const struct ghc *ghc, target_addr address, struct contents *contents)
{
	const uint8_t *header = ghc_heap_bytes(ghc, address, BYTE_ARRAY_BYTES);
	if (!header || !closure_is(ghc, address, TYPE_ARR_WORDS))
		return false;
	uint64_t size = load_u64(header + ARRAY_LENGTH);
	const uint8_t *bytes = ghc_heap_bytes(ghc, address + BYTE_ARRAY_BYTES, size);
	if (bytes)
		*contents = (struct contents){range_at(address + BYTE_ARRAY_BYTES, size),
					      looks_like_utf16(bytes, size) ? CONTENTS_UTF16
									    : CONTENTS_BYTES};
	return bytes;
}

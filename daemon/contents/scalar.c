#include "contents/scalar.h"

#include <inttypes.h>
#include <string.h>

#include "base/real.h"
#include "contents/quote.h"
#include "types/entry.h"

enum {
	WIDE_SIZE = 16,
	MAX_TYPEDEFS = 16,
};

static bool is_enumeration(const struct type *type)
{
	Dwarf_Die die = entry_die(type->entry);
	return die.addr && dwarf_tag(&die) == DW_TAG_enumeration_type;
}

/* An enumeration may leave this to its underlying type. A type that a rule made up has no entry. */
static unsigned encoding_of(const struct type *type)
{
	Dwarf_Die die = entry_die(type->entry);
	if (!die.addr)
		return g_strcmp0(type->name, "intptr_t") == 0 ? DW_ATE_signed : DW_ATE_unsigned;
	for (int i = 0; i < MAX_TYPEDEFS && !dwarf_hasattr(&die, DW_AT_encoding); i++)
		if (!entry_follow(&die, DW_AT_type, &die))
			break;
	return entry_number(&die, DW_AT_encoding, DW_ATE_signed);
}

bool scalar_is_char(const struct type *type)
{
	return type->kind == TYPE_SCALAR && type->size == 1 && g_strcmp0(type->name, "char") == 0;
}

bool scalar_is_byte(const struct type *type)
{
	return type->kind == TYPE_SCALAR && type->size == 1 && !is_enumeration(type) &&
	       encoding_of(type) != DW_ATE_boolean;
}

static bool append_enumerator(GString *out, const struct type *type, uint64_t value, uint64_t mask)
{
	Dwarf_Die enumeration = entry_die(type->entry), die;
	FOR_EACH_CHILD (die, &enumeration) {
		if (dwarf_tag(&die) == DW_TAG_enumerator && dwarf_diename(&die) &&
		    (entry_number(&die, DW_AT_const_value, 0) & mask) == value) {
			g_string_append(out, dwarf_diename(&die));
			return true;
		}
	}
	return false;
}

static void append_wide_integer(GString *out, const uint8_t *bytes, bool is_signed)
{
	unsigned __int128 value;
	memcpy(&value, bytes, sizeof(value));
	if (is_signed && (__int128)value < 0) {
		g_string_append_c(out, '-');
		value = -value;
	}
	size_t start = out->len;
	do
		g_string_insert_c(out, (gssize)start, (char)('0' + value % 10));
	while (value /= 10);
}

/* False if it is of no size that we know. The target's long double is ours: x86-64's. */
static bool append_float(GString *out, const uint8_t *bytes, const struct type *type)
{
	union {
		float single;
		double plain;
		long double extended;
	} real;
	memcpy(&real, bytes, MIN(type->size, sizeof(real)));
	if (type->size == sizeof(float) || type->size == sizeof(double))
		real_append(out, type->size == sizeof(float) ? real.single : real.plain,
			    type->size == sizeof(float));
	else if (type->size == sizeof(long double) && g_str_equal(type->name, "long double"))
		g_string_append_printf(out, "%.*Lg", LDBL_DIG, real.extended);
	else
		return false;
	return true;
}

static void append_character(GString *out, uint32_t code, enum contents_encoding encoding)
{
	size_t start = g_string_append_c(out, ' ')->len;
	quote_append_encoded(out, (const uint8_t *)&code,
			     encoding == CONTENTS_BYTES ? 1 : sizeof(code), encoding, sizeof(code));
	out->str[start] = out->str[out->len - 1] = '\'';
}

static void append_integer(GString *out, const struct type *type, uint64_t value, uint64_t mask)
{
	unsigned encoding = encoding_of(type);
	if (is_enumeration(type) && append_enumerator(out, type, value, mask))
		return;
	if (encoding == DW_ATE_boolean && value <= 1)
		g_string_append(out, value ? "true" : "false");
	else if (encoding == DW_ATE_signed || encoding == DW_ATE_signed_char)
		g_string_append_printf(out, "%" PRId64,
				       (int64_t)(value > mask / 2 ? value | ~mask : value));
	else
		g_string_append_printf(out, type->holds_address ? "%#" PRIx64 : "%" PRIu64, value);
	if (scalar_is_char(type) || encoding == DW_ATE_UTF)
		append_character(out, value, type->size == 1 ? CONTENTS_BYTES : CONTENTS_UTF32);
}

void scalar_append(GString *out, const struct instance *instance, uint64_t at,
		   const struct member *member)
{
	const struct type *type = member->type;
	const uint8_t *bytes = instance->bytes + at;
	unsigned encoding = encoding_of(type);
	bool is_real = encoding == DW_ATE_float || encoding == DW_ATE_complex_float;
	if (member->bit_size || (!is_real && type->size <= TARGET_WORD)) {
		struct number number = type_number(member, member->offset);
		append_integer(out, type, instance_number(instance, at, number), number.mask);
	} else if (!is_real && type->size == WIDE_SIZE) {
		append_wide_integer(out, bytes, encoding == DW_ATE_signed);
	} else if (encoding != DW_ATE_float || !append_float(out, bytes, type)) {
		for (uint64_t i = 0; i < MIN(type->size, 2 * WIDE_SIZE); i++)
			g_string_append_printf(out, "%s%02x", i ? " " : "", bytes[i]);
	}
}

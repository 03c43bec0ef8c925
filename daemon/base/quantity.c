#include "base/quantity.h"

#include <string.h>

#include "base/clock.h"

bool quantity_parse_count(const char *text, uint64_t *count)
{
	return g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT64, count, NULL);
}

/* Returns the unit that follows the number, or NULL if there is no number. */
static const char *parse_number(const char *text, double *number)
{
	g_autofree char *digits = g_strndup(text, strspn(text, "0123456789."));
	char *end;
	*number = g_ascii_strtod(digits, &end);
	if (end == digits || *end)
		return NULL;
	text += strlen(digits);
	return text + strspn(text, " ");
}

static bool scale(double number, uint64_t unit, uint64_t *result)
{
	double product = number * (double)unit + 0.5;
	if (product >= 0x1p62)
		return false;
	*result = (uint64_t)product;
	return true;
}

bool quantity_parse_time(const char *text, uint64_t *ns)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = {
		{"", NS_PER_SECOND},         {"us", NS_PER_US},
		{"ms", NS_PER_MS},           {"s", NS_PER_SECOND},
		{"m", 60 * NS_PER_SECOND},   {"min", 60 * NS_PER_SECOND},
		{"h", 3600 * NS_PER_SECOND}, {"d", 86400 * NS_PER_SECOND},
	};
	double number;
	const char *unit = parse_number(text, &number);
	for (size_t i = 0; unit && i < G_N_ELEMENTS(units); i++)
		if (strcmp(unit, units[i].name) == 0)
			return scale(number, units[i].ns, ns);
	return false;
}

bool quantity_parse_size(const char *text, uint64_t *bytes)
{
	static const char prefixes[] = "KMGT";
	double number;
	const char *unit = parse_number(text, &number);
	if (!unit)
		return false;
	unsigned shift = 0;
	const char *prefix = *unit ? strchr(prefixes, g_ascii_toupper(*unit)) : NULL;
	if (prefix) {
		shift = 10 * (unsigned)(prefix - prefixes + 1);
		unit += g_ascii_tolower(unit[1]) == 'i' ? 2 : 1;
	}
	return (!*unit || g_ascii_strcasecmp(unit, "B") == 0) &&
	       scale(number, UINT64_C(1) << shift, bytes);
}

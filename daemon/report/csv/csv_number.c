#include "report/csv/csv_number.h"

#include <glib.h>
#include <math.h>
#include <string.h>

enum {
	MAX_LENGTH = 64,
	GROUP = 3
};

/* A number without the marks that can only part thousands. */
struct bare {
	char text[MAX_LENGTH];
	char *mark; /* the last point or comma, if there is only one of its kind */
	bool grouped;
};

static size_t digits_at(const char *text)
{
	return strspn(text, "0123456789");
}

/* The length of a space or an apostrophe there, of any kind that locales use; or 0. */
static size_t spacer_at(const char *text)
{
	static const char *const spacers[] = {" ", "'", "\u00a0", "\u202f", "\u2009", "\u2019"};
	for (size_t i = 0; i < G_N_ELEMENTS(spacers); i++)
		if (g_str_has_prefix(text, spacers[i]))
			return strlen(spacers[i]);
	return 0;
}

static const char *find_lone_mark(const char *text)
{
	const char *last = NULL;
	for (const char *at = text; (at = strpbrk(at, ".,")); at++)
		last = at;
	return last && strchr(text, *last) == last ? last : NULL;
}

static bool make_bare(const char *text, struct bare *bare)
{
	/* An apostrophe before a number is how a spreadsheet keeps it as text. */
	text += strspn(text, "'+");
	if (strlen(text) >= MAX_LENGTH || !g_ascii_isdigit(*text))
		return false;
	*bare = (struct bare){0};
	const char *mark = find_lone_mark(text);
	for (char *to = bare->text; *text;) {
		size_t skip = text != mark && strchr(".,", *text) ? 1 : spacer_at(text);
		if (skip) {
			text += skip;
			size_t digits = digits_at(text);
			/* India groups in twos, but for the last three digits. */
			bool is_last = !text[digits] || text + digits == mark;
			if (bare->mark || (digits != GROUP && (is_last || digits != 2)))
				return false;
			bare->grouped = true;
		} else if (text++ == mark) {
			bare->mark = to;
			*to++ = '.';
		} else {
			*to++ = text[-1];
		}
	}
	return true;
}

static bool to_double(const struct bare *bare, double *value)
{
	char *end;
	*value = g_ascii_strtod(bare->text, &end);
	return !*end && isfinite(*value) && !strpbrk(bare->text, "xX");
}

bool csv_number_parse_decimal(const char *text, double *value)
{
	struct bare bare;
	return make_bare(text, &bare) && to_double(&bare, value);
}

static enum csv_number parse_exponent(const struct bare *bare, uint64_t *value)
{
	double exact;
	if (!to_double(bare, &exact) || exact != floor(exact) || exact >= 0x1p53)
		return CSV_NUMBER_BAD;
	*value = (uint64_t)exact;
	size_t written = strcspn(bare->text, "eE") - (bare->mark != NULL);
	return exact < pow(10, (double)written) ? CSV_NUMBER_DECIMAL : CSV_NUMBER_ROUNDED;
}

enum csv_number csv_number_parse_whole(const char *text, uint64_t *value)
{
	struct bare bare;
	if (!make_bare(text, &bare))
		return CSV_NUMBER_BAD;
	if (strpbrk(bare.text, "eE"))
		return parse_exponent(&bare, value);

	enum csv_number kind = bare.grouped ? CSV_NUMBER_GROUPED : CSV_NUMBER_PLAIN;
	if (bare.mark) {
		char *after = bare.mark + 1;
		bool zeros = !after[strspn(after, "0")];
		bool may_group = !bare.grouped && strlen(after) == GROUP &&
				 bare.mark - bare.text <= GROUP && bare.text[0] != '0';
		if (may_group) {
			kind = zeros ? CSV_NUMBER_AMBIGUOUS : CSV_NUMBER_GROUPED;
			memmove(bare.mark, after, GROUP + 1);
		} else {
			kind = zeros ? CSV_NUMBER_DECIMAL : CSV_NUMBER_BAD;
			*bare.mark = '\0';
		}
	}
	guint64 parsed = 0;
	if (!g_ascii_string_to_unsigned(bare.text, 10, 0, G_MAXINT64, &parsed, NULL))
		return CSV_NUMBER_BAD;
	*value = parsed;
	return kind;
}

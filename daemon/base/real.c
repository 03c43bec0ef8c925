#include "base/real.h"

void real_append(GString *out, double value, bool is_single)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];
	for (int digits = is_single ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
		g_snprintf(text, sizeof(text), "%.*g", digits, value);
		double again = g_ascii_strtod(text, NULL);
		if (is_single ? (float)again == (float)value : again == value)
			break;
	}
	g_string_append(out, text);
}

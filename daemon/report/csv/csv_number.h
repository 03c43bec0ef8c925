/*
 * Numbers as spreadsheets write them: 1234, 1,234, 1.234, 1 234, 1234.00, 1234,5 or 1.2E+06. The
 * marks between thousands are stripped first. A lone point or comma that remains is then judged by
 * the digits around it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum csv_number {
	CSV_NUMBER_PLAIN,     /* digits alone */
	CSV_NUMBER_GROUPED,   /* with a mark between thousands */
	CSV_NUMBER_DECIMAL,   /* with decimals that are all zero, or an exponent */
	CSV_NUMBER_AMBIGUOUS, /* like 12.000: the value is that of its digits together */
	CSV_NUMBER_ROUNDED,   /* an exponent stands for digits that are lost */
	CSV_NUMBER_BAD,
};

/* For a number that is known to be whole and not negative. */
enum csv_number csv_number_parse_whole(const char *text, uint64_t *value);

/* A lone point or comma is taken for the decimal mark, as we write all such numbers with one. */
bool csv_number_parse_decimal(const char *text, double *value);

/* The CSV that heapcensus writes, parsed strictly by RFC 4180 and by none of its own code. */
#pragma once

#include "tests/support/testing.h"

struct table {
	GPtrArray *header; /* char * */
	GPtrArray *rows;   /* GPtrArray * of char * */
};

/* These live until the test ends. */
const struct table *table_parse(const char *text);
const struct table *table_read(const char *path);

const char *table_cell(const struct table *table, size_t row, const char *column);
uint64_t table_number(const struct table *table, size_t row, const char *column);

/* The first row with that text in that column, or -1. */
int table_find(const struct table *table, const char *column, const char *text);

/* For a census: that key's number in that column. Fails, listing the keys, if it is missing. */
uint64_t table_value(const struct table *table, const char *key, const char *column);

uint64_t table_sum(const struct table *table, const char *column);

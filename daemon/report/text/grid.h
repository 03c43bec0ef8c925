/* A table for people: columns of figures, and then a key, which gets the rest of the line. */
#pragma once

#include "base/cleanup.h"
#include "report/text/terminal.h"
#include "report/text/text.h"

struct grid;

struct grid *grid_create(void);
void grid_destroy(struct grid *grid);
DEFINE_CLEANUP(grid)

/*
 * Adds the next cell of a row; every row names the same columns. Where keys would not fit, the
 * columns with the highest `expendable` go first, and those with 0 never.
 */
void grid_add(struct grid *grid, const char *heading, unsigned expendable, enum style style,
	      struct short_text text);

/* The key may be any bytes. */
void grid_end_row(struct grid *grid, enum style style, const char *key);

void grid_append(const struct grid *grid, GString *out, const struct terminal *terminal);

/* The style of a change: one for growth, another for shrinkage. */
enum style grid_style_of(int64_t change);

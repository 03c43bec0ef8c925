/*
 * A module's ELF symbols: the dynamic ones, and the full table unless it was stripped. On first use
 * they are sorted by address, for binary search, and hashed by name.
 */
#pragma once

#include "image/module.h"

struct symbol {
	const char *name;   /* mangled; lives as long as the module's file */
	struct range range; /* in the target; for STT_TLS, offsets in the module's TLS block */
	uint8_t type;       /* STT_FUNC, STT_OBJECT and so on */
};

/* Any worker may call these. They see only what the module defines. */
bool symbols_find(const struct module *module, const char *name, struct symbol *symbol);
bool symbols_find_at(const struct module *module, target_addr address, struct symbol *symbol);

/* The first of the modules that defines the symbol, or NULL. */
const struct module *symbols_find_module(const GPtrArray *modules, const char *name);

/* All of them, in address order. */
size_t symbols_count(const struct module *module);
struct symbol symbols_at(const struct module *module, size_t index);

/* For the module store. The table is read when first used. */
struct symbols *symbols_create(Elf *elf);
void symbols_destroy(struct symbols *symbols);

/* Adds the table of a separate debug file, which must outlive it. Not while workers run. */
void symbols_add_file(struct symbols *symbols, Elf *elf);

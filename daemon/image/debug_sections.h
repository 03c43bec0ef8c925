/*
 * The DWARF sections of a file, as plain bytes. What libdw cannot read as it lies is taken apart
 * here, changed, and written to an ELF file in memory, which libdw can read.
 */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "image/module.h"

/* A table of GBytes by section name. It owns both. */
GHashTable *debug_sections_create(void);

/* Whether the file has a section that is compressed with zstd, which libelf reads only from 0.189.
 */
bool debug_sections_need_zstd(Elf *elf);

/* Unpacks what is compressed. The bytes last no longer than `elf`. */
MUST_CHECK GHashTable *debug_sections_read(Elf *elf, GError **error);

/* An empty cursor if there is no such section. */
struct cursor debug_sections_get(GHashTable *sections, const char *name);

/* Takes the bytes over. */
void debug_sections_set(GHashTable *sections, const char *name, GBytes *bytes);

/* Returns a descriptor, or -1. */
int debug_sections_write(GHashTable *sections, GError **error);

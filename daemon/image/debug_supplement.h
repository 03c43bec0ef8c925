/*
 * dwz moves the entries that several modules share to a supplementary file. It links to that in
 * GNU's way, by .gnu_debugaltlink, or with -5 in the way of DWARF 5, by .debug_sup (7.3.6).
 */
#pragma once

#include "image/debug_sections.h"

/* The file name that a file gives its supplement, or NULL. `id` is NULL if the link is damaged. */
const char *debug_supplement_link(Elf *elf, char **id);

/* In hex: the checksum by which DWARF 5 knows a supplement, or else the file's build-id, or NULL.
 */
char *debug_supplement_own_id(Elf *elf);

/*
 * libdw looks up DW_FORM_ref_sup4 in the file that refers, and so finds a wrong entry. This changes
 * each to GNU's form, which has the same size and meaning. False if the sections are damaged.
 */
MUST_CHECK bool debug_supplement_use_gnu_forms(GHashTable *sections);

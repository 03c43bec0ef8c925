/*
 * One spelling of a type's name, whether gcc, clang, rustc or the demangler wrote it. A recursive
 * descent through the template arguments replaces known variants from a table, drops default
 * arguments, and evens out spaces and qualifiers.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Drops inline namespaces, allocators and default template arguments. Free the result with
 * g_free(). */
char *type_name_simplify(const char *name);

/* The name of a mangled C++ type, such as "N4shop5OrderE", simplified; or NULL. */
char *type_name_demangle(const char *mangled);

/* What follows the last "::" outside of any brackets. */
const char *type_name_last_part(const char *name);

/* Whether the name is that template, with arguments and nothing after them, or that plain type. */
bool type_name_is(const char *name, const char *stem);

/* A template's argument, as a new string; or NULL. */
char *type_name_argument(const char *name, unsigned index);

/*
 * Tells which binding of the source a piece of Haskell code belongs to: a thunk's, a function's or
 * a stack frame's. It goes by the info-table map, else by DWARF, else by symbols. Answers are kept
 * with the module's file, so later samples only look them up.
 */
#pragma once

#include "heap/ghc/internal.h"

/* Each text is NULL if it is not known. */
struct code_name {
	char *binding;       /* "Main.record" */
	bool is_near;        /* the code has no name of its own, and this is the next symbol's */
	char *type;          /* "Int" */
	char *file, *span;   /* "src/Leak.hs"; "12", or "12:48-69" */
	bool is_application; /* one of the runtime's thunks that apply their first field to the rest
			      */
};

/* For the thread that drives the analysis. It notes how to get names if the program has none. */
struct code_names *code_names_create(const struct ghc *ghc);
void code_names_destroy(struct code_names *names);

/*
 * Never NULL. It takes a lock, so any worker may ask. But the first question about an address may
 * use libdw, which naming does too, under a lock of its own.
 */
const struct code_name *code_names_find(const struct ghc *ghc, target_addr code);

/* Appends " in Main.record :: Int at Leak.hs:12", or as much of it as is known. */
void code_names_append(GString *text, const struct code_name *name);

/* Appends "Main.record at Leak.hs:12", with no folder and no type. False if nothing is known. */
bool code_names_append_briefly(GString *text, const struct code_name *name);

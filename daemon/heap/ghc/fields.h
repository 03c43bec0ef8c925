/*
 * Names the pointers of a closure, for paths. The heap has no names for a constructor's fields, so
 * those go by number. A slot of a stack goes by the code of its frame.
 *
 * An IORef, an MVar or a TVar is written like an array of one element: "Cell.2[IORef]". So a path
 * leaves out its key, which says whether the collector has it as clean or dirty, and a list that is
 * linked through such cells, as a Chan is, folds into one step.
 */
#pragma once

#include "heap/ghc/internal.h"

/* Names the frames that tracing has met, while no other thread can be using libdw. */
void fields_prepare(struct ghc *ghc);

/* The hook of struct heap_reader. */
void fields_append(const struct reading *reading, object_id id, target_addr slot, GString *text);

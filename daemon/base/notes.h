/* What an analysis has to tell the user besides its numbers. Any worker may add a note. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"

enum note_kind {
	NOTE_ADVICE,       /* the numbers are right, and could be more useful */
	NOTE_PARTIAL,      /* objects or pointers are missing */
	NOTE_INCONSISTENT, /* partial, in a way that another capture may not be */
};

/* What is wrong with an inconsistent image. Code asks this, and never a note's text. */
struct flaw {
	enum flaw_kind {
		FLAW_NONE,
		FLAW_THREAD_IN_ALLOCATOR,
		FLAW_THREAD_RUNNING, /* a runtime's thread, which had not saved its state */
		FLAW_RUNTIME_UNREADY,
		FLAW_CONTRADICTION, /* in the heap's records */
	} kind;
	uint64_t place; /* tells flaws of one kind apart; usually an address in the target */
};

struct note {
	enum note_kind kind;
	struct flaw flaw; /* of a NOTE_INCONSISTENT */
	char *text;       /* one line, which may quote the target */
};

struct notes;

struct notes *notes_create(void);
void notes_destroy(struct notes *notes);
DEFINE_CLEANUP(notes)

/* A text that is there already is not added again. */
G_GNUC_PRINTF(3, 4)
void notes_add(struct notes *notes, enum note_kind kind, const char *format, ...);

/* Adds a NOTE_INCONSISTENT. */
G_GNUC_PRINTF(3, 4)
void notes_add_flaw(struct notes *notes, struct flaw flaw, const char *format, ...);

bool notes_have_flaw(const struct notes *notes, struct flaw flaw);

/* The gravest kind first, then by text, so that the order does not depend on the workers. */
size_t notes_count(const struct notes *notes);
const struct note *notes_at(const struct notes *notes, size_t index);

/* The gravest note, if it is at least of that kind; else NULL. */
const struct note *notes_gravest(const struct notes *notes, enum note_kind at_least);

#include "base/notes.h"

#include <pthread.h>
#include <string.h>

#include "base/error.h"

/* A damaged heap could have millions to give. Those that sort last are dropped. */
enum {
	MAX_NOTES = 16
};

struct notes {
	pthread_mutex_t lock;
	struct note at[MAX_NOTES + 1];
	size_t count;
};

struct notes *notes_create(void)
{
	struct notes *notes = g_new0(struct notes, 1);
	pthread_mutex_init(&notes->lock, NULL);
	return notes;
}

void notes_destroy(struct notes *notes)
{
	for (size_t i = 0; i < notes->count; i++)
		g_free(notes->at[i].text);
	pthread_mutex_destroy(&notes->lock);
	g_free(notes);
}

static int compare(const struct note *a, const struct note *b)
{
	return a->kind != b->kind ? (int)b->kind - (int)a->kind : strcmp(a->text, b->text);
}

static void insert(struct notes *notes, struct note note)
{
	size_t place = 0;
	while (place < notes->count && compare(&notes->at[place], &note) < 0)
		place++;
	if (place < notes->count && compare(&notes->at[place], &note) == 0) {
		g_free(note.text);
		return;
	}
	memmove(&notes->at[place + 1], &notes->at[place], (notes->count - place) * sizeof(note));
	notes->at[place] = note;
	if (notes->count < MAX_NOTES)
		notes->count++;
	else
		g_free(notes->at[MAX_NOTES].text);
}

static void add(struct notes *notes, struct note note)
{
	pthread_mutex_lock(&notes->lock);
	insert(notes, note);
	pthread_mutex_unlock(&notes->lock);
}

void notes_add(struct notes *notes, enum note_kind kind, const char *format, ...)
{
	add(notes, (struct note){.kind = kind, .text = FORMATTED(format)});
}

void notes_add_flaw(struct notes *notes, struct flaw flaw, const char *format, ...)
{
	add(notes, (struct note){NOTE_INCONSISTENT, flaw, FORMATTED(format)});
}

bool notes_have_flaw(const struct notes *notes, struct flaw flaw)
{
	for (size_t i = 0; i < notes->count; i++)
		if (notes->at[i].flaw.kind == flaw.kind && notes->at[i].flaw.place == flaw.place)
			return true;
	return false;
}

size_t notes_count(const struct notes *notes)
{
	return notes->count;
}

const struct note *notes_at(const struct notes *notes, size_t index)
{
	return &notes->at[index];
}

const struct note *notes_gravest(const struct notes *notes, enum note_kind at_least)
{
	return notes->count && notes->at[0].kind >= at_least ? &notes->at[0] : NULL;
}

#include "base/keys.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/error.h"

/* Texts lie in pages that never move, so looking one up takes no lock. */
enum {
	PAGE_KEYS = 1 << 16,
	PAGES = 1 << 16
};

struct keys {
	pthread_mutex_t lock;
	GHashTable *by_text;
	GStringChunk *texts;
	_Atomic key_id end;
	const char **pages[PAGES];
};

struct keys *keys_create(void)
{
	struct keys *keys = g_new0(struct keys, 1);
	pthread_mutex_init(&keys->lock, NULL);
	keys->by_text = g_hash_table_new(g_str_hash, g_str_equal);
	keys->texts = g_string_chunk_new(1 << 16);
	keys->end = NO_KEY + 1;
	return keys;
}

void keys_destroy(struct keys *keys)
{
	for (size_t page = 0; page <= (keys->end - 1) / PAGE_KEYS; page++)
		g_free(keys->pages[page]);
	g_string_chunk_free(keys->texts);
	g_hash_table_unref(keys->by_text);
	pthread_mutex_destroy(&keys->lock);
	g_free(keys);
}

static key_id add(struct keys *keys, const char *text)
{
	key_id key = keys->end++;
	const char ***page = &keys->pages[key / PAGE_KEYS];
	if (!*page)
		*page = g_new(const char *, PAGE_KEYS);
	char *copy = g_string_chunk_insert(keys->texts, text);
	(*page)[key % PAGE_KEYS] = copy;
	g_hash_table_insert(keys->by_text, copy, GUINT_TO_POINTER(key));
	return key;
}

key_id keys_intern(struct keys *keys, const char *text)
{
	pthread_mutex_lock(&keys->lock);
	key_id key = GPOINTER_TO_UINT(g_hash_table_lookup(keys->by_text, text)) ?: add(keys, text);
	pthread_mutex_unlock(&keys->lock);
	return key;
}

key_id keys_printf(struct keys *keys, const char *format, ...)
{
	g_autofree char *text = FORMATTED(format);
	return keys_intern(keys, text);
}

const char *keys_text(const struct keys *keys, key_id key)
{
	return keys->pages[key / PAGE_KEYS][key % PAGE_KEYS];
}

key_id keys_end(const struct keys *keys)
{
	return keys->end;
}

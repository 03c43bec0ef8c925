/* For --by source: of each goroutine, where it was started and where it waits. */
#include <string.h>

#include "heap/go/internal.h"

/* These packages wait on behalf of their caller, whose line is the one to look at. */
static const char *const waiting_packages[] = {
	"runtime.", "internal/", "sync.",  "syscall.",    "time.", "os.",
	"io.",      "net.",      "bufio.", "crypto/tls.", "os/",   "golang.org/x/sys/",
};

struct origins {
	struct keys *keys;
	GHashTable *texts; /* an object's id, to what follows its type */
	GStringChunk *chunk;
};

struct wait {
	struct go_place outermost; /* so far */
};

static bool waits_for_caller(const char *function)
{
	for (size_t i = 0; i < G_N_ELEMENTS(waiting_packages); i++)
		if (g_str_has_prefix(function, waiting_packages[i]))
			return true;
	return false;
}

static bool find_wait(void *context, const struct go_function *function, target_addr code)
{
	struct wait *wait = context;
	if (function->flags & FUNCTION_IS_OUTERMOST)
		return false;
	for (unsigned i = 0; code && i < GO_MAX_INLINED; i++) {
		struct go_place place = go_function_place(function, &code);
		if (!code && go_function_data(function, GO_WRAPPED_FUNCTION))
			break;
		wait->outermost = place;
		if (!waits_for_caller(place.function))
			return false;
	}
	return true;
}

static void append_place(GString *text, const char *words, struct go_place place)
{
	const char *slash = strrchr(place.file, '/');
	g_string_append_printf(text, ", %s %s at %s:%d", words, place.function,
			       slash ? slash + 1 : place.file, place.line);
}

static void describe(struct go *go, const struct go_goroutine *goroutine, GString *text)
{
	g_string_printf(text, " of %s", goroutine->function);
	struct go_function creator;
	target_addr code = go_load(goroutine->record, go->structs.goroutine.creator) - 1;
	if (go_module_function(go->modules, code, &creator) &&
	    !(creator.flags & FUNCTION_IS_ASSEMBLY))
		append_place(text, "started by", go_function_place(&creator, &code));
	/* One that runs is somewhere else in each sample, and would have a new key each time. */
	if (!goroutine->waits) {
		g_string_append(text, ", running");
		return;
	}
	struct wait wait = {0};
	go_stacks_visit_calls(go, goroutine, find_wait, &wait);
	if (wait.outermost.function)
		append_place(text, "waiting in", wait.outermost);
}

void *go_origins_create(const struct reading *reading, struct keys *keys)
{
	struct go *go = reading->state;
	struct origins *origins = g_new(struct origins, 1);
	*origins = (struct origins){keys, g_hash_table_new(NULL, NULL),
				    g_string_chunk_new(TARGET_PAGE)};
	g_autoptr(GString) text = g_string_new(NULL);
	FOR_EACH_IN (const struct go_goroutine, goroutine, go->goroutines) {
		if (goroutine->is_system)
			continue;
		describe(go, goroutine, text);
		char *origin = g_string_chunk_insert_const(origins->chunk, text->str);
		const target_addr parts[] = {goroutine->stack.start, goroutine->address};
		for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
			g_hash_table_insert(origins->texts,
					    GUINT_TO_POINTER(heap_find(reading->heap, parts[i])),
					    origin);
	}
	return origins;
}

key_id go_origins_key(void *state, object_id id, key_id type)
{
	const struct origins *origins = state;
	const char *origin = g_hash_table_lookup(origins->texts, GUINT_TO_POINTER(id));
	return origin ? keys_printf(origins->keys, "%s%s", keys_text(origins->keys, type), origin)
		      : type;
}

void go_origins_destroy(void *state)
{
	struct origins *origins = state;
	g_hash_table_unref(origins->texts);
	g_string_chunk_free(origins->chunk);
	g_free(origins);
}

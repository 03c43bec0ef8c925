/* A heap in the idioms of C. Blocks are reused and never cleared, so they hold stale pointers. */
#include <pthread.h>
#include <stdint.h>
#include <string.h>

#include "ledger.h"
#include "truth.h"

enum {
	ITEMS = 4000,
	FEW = 100,
	THREADS = 3
};

static void *allocate(unsigned long size, const char *key)
{
	void *block = malloc(size);
	truth_record(block, key);
	return block;
}

#define NEW(tag, ...)                                                                              \
	({                                                                                         \
		struct tag value = {__VA_ARGS__}, *made = allocate(sizeof(value), #tag);           \
		*made = value;                                                                     \
		made;                                                                              \
	})

static void release(void *block)
{
	truth_forget(block);
	free(block);
}

static char *new_text(unsigned number)
{
	char text[64];
	int length = snprintf(text, sizeof(text), "text number %0*u", (int)(number % 40), number);
	return memcpy(allocate(length + 1, "char[n]"), text, length + 1);
}

typedef struct {
	double x, y;
} point;

struct account {
	struct account *next;
	char *name;
	struct {
		point *track;
		unsigned length;
	} route;
};

struct tree {
	long key;
	struct tree *children[2], *parent;
};

struct message {
	struct account *sender;
	unsigned length;
	char text[];
};

struct group {
	unsigned count;
	struct account *members[];
};

/* Twice its size with its text behind it, and yet no array. */
struct label {
	struct label *next;
	char *text;
};

struct link {
	struct link *next, *prev;
};

struct task {
	long deadline, priority;
	struct link queue;
	char *title;
};

struct timer {
	struct link wheel;
	long ticks[6];
	point *place;
};

struct event {
	int kind;
	char *source;
};

struct key_event {
	struct event event;
	char *key;
	long modifiers[9];
};

struct slot {
	char *name;
	long uses;
};

/* Items that are cut from one block. */
struct cached {
	struct cached *next;
	unsigned length;
	char data[];
};

enum value_kind {
	VALUE_NUMBER,
	VALUE_POINT,
	VALUE_SLOT
};

struct value {
	enum value_kind kind;
	union {
		long number;
		point *point;
		struct slot *slot;
	} as;
};

struct cell {
	struct cell *next;
	void *payload;
};

struct cell_list {
	struct cell *first;
};

struct session {
	long started;
	char *user;
	long spare[3];
};

struct header {
	long references, size;
};

struct server {
	struct account **buckets;
	struct tree *index;
	struct message *inbox[FEW];
	struct group *group;
	struct label *labels;
	struct link tasks, timers;
	struct event *events[FEW];
	struct slot *slots;
	struct cached *cache;
	struct ledger *ledger;

	/* Only hints can tell what these hold. */
	struct value values[FEW];
	struct cell_list sessions, points;
	uintptr_t tagged;
	char *body;
	void **extras;
	unsigned extra_count;
} server;

void *last_touched;

struct worker_state {
	char *name;
	long served[5];
};

struct request {
	char *path;
	long headers[7];
};

struct scratch {
	struct request *request;
	point *samples;
};

struct orphan {
	struct orphan *next;
	char *reason;
	long padding[21];
};

static __thread struct worker_state *worker_state;
static pthread_barrier_t started;

static point *new_track(unsigned length)
{
	point *track = allocate(length * sizeof(point), length > 1 ? "point[n]" : "point");
	for (unsigned i = 0; i < length; i++)
		track[i] = (point){i + 0.1, -0.3 * i};
	return track;
}

static void add_accounts(void)
{
	server.buckets = allocate(ITEMS / 4 * sizeof(void *), "account*[n]");
	memset(server.buckets, 0, ITEMS / 4 * sizeof(void *));
	for (unsigned i = 0; i < 2 * ITEMS; i++) {
		struct account **bucket = &server.buckets[random() % (ITEMS / 4)], *gone = *bucket;
		if (i % 3 == 2 && gone) {
			*bucket = gone->next;
			release(gone->name);
			release(gone->route.track);
			release(gone);
		}
		unsigned length = i % 2 ? 1 : 4 + i % 9;
		*bucket = NEW(account, *bucket, new_text(i), {new_track(length), length});
	}
	server.group = allocate(sizeof(struct group) + FEW * sizeof(void *), "group");
	server.group->count = FEW;
	memcpy(server.group->members, server.buckets, FEW * sizeof(void *));
}

static void add_to_tree(long key)
{
	struct tree **place = &server.index, *parent = NULL;
	for (; *place; place = &parent->children[key > parent->key])
		parent = *place;
	*place = NEW(tree, key, {NULL, NULL}, parent);
}

static void link_in(struct link *head, struct link *link)
{
	*link = (struct link){head->next ?: head, head};
	link->next->prev = head->next = link;
}

static void add_few(unsigned i)
{
	struct message *message = allocate(sizeof(*message) + 10 * (size_t)i + 1, "message");
	*message = (struct message){server.buckets[i], 10 * i};
	memset(message->text, 'm', 10 * (size_t)i + 1);
	server.inbox[i] = message;

	struct label *label = allocate(sizeof(*label) + 32, "label");
	*label = (struct label){server.labels, (char *)(label + 1)};
	snprintf(label->text, 32, "the label of number %010u", i);
	server.labels = label;

	link_in(&server.tasks, &NEW(task, .title = new_text(i))->queue);
	link_in(&server.timers, &NEW(timer, .place = new_track(1))->wheel);
	server.events[i] = &NEW(key_event, {1, new_text(i)}, new_text(i), {0})->event;
	server.slots[i] = (struct slot){new_text(i), i};
}

static void add_cache(void)
{
	enum {
		ITEM_BYTES = 128
	};
	char *slab = allocate((size_t)FEW * ITEM_BYTES, "?");
	memset(slab, 0, (size_t)FEW * ITEM_BYTES);
	for (size_t i = FEW; i-- > 0;) {
		struct cached *item = (struct cached *)(slab + i * ITEM_BYTES);
		truth_record(item, "cached");
		item->next = server.cache;
		server.cache = item;
	}
	static struct cached *hot;
	hot = server.cache->next->next;
	TRUTH_KEEP(&hot);
}

static struct session *new_session(unsigned i)
{
	return NEW(session, .user = new_text(i));
}

static void add_untyped(void)
{
	for (unsigned i = 0; i < FEW; i++) {
		struct value *value = &server.values[i];
		value->kind = i % 3;
		if (value->kind == VALUE_POINT)
			value->as.point = new_track(1);
		else if (value->kind == VALUE_SLOT)
			value->as.slot = NEW(slot, new_text(i), 0);
		server.sessions.first = NEW(cell, server.sessions.first, new_session(i));
		server.points.first = NEW(cell, server.points.first, new_track(1));
	}
	last_touched = server.sessions.first->next->payload;
	server.tagged = (uintptr_t)new_session(0) | 5;
	server.body = (char *)(NEW(header, 1, 0) + 1);
	server.extras = allocate(8 * sizeof(void *), "session*[n]");
	for (unsigned i = 0; i < 8; i++)
		server.extras[i] = i < 3 ? (void *)new_session(i) : server.points.first->payload;
	server.extra_count = 3;
}

static __attribute__((noinline)) void lose_orphans(void)
{
	struct orphan *lost = NULL;
	for (unsigned i = 0; i < FEW; i++)
		lost = NEW(orphan, i % 10 ? lost : NULL, new_text(i), {0});
	TRUTH_KEEP(lost);
}

static __attribute__((noinline)) struct ledger *default_ledger(void)
{
	static struct ledger *ledger;
	return ledger = ledger ?: ledger_create(allocate, FEW);
}

static __attribute__((noinline)) void serve(struct request *request)
{
	pthread_barrier_wait(&started);
	pause();
	TRUTH_KEEP(request);
}

static void *work(void *number)
{
	worker_state = NEW(worker_state, .name = new_text((uintptr_t)number));
	TRUTH_KEEP(&worker_state);
	ledger_open_journal(allocate);
	struct scratch scratch = {NEW(request, .path = new_text(1)), new_track(FEW)};
	TRUTH_KEEP(&scratch);
	serve(NEW(request, .path = new_text(2)));
	TRUTH_KEEP(&scratch);
	return NULL;
}

int main(int argc, char **argv)
{
	truth_open(argc, argv);
	lose_orphans();
	add_accounts();
	for (unsigned i = 0; i < ITEMS; i++)
		add_to_tree(random());
	server.slots = allocate(FEW * sizeof(struct slot), "slot[n]");
	for (unsigned i = 0; i < FEW; i++)
		add_few(i);
	add_cache();
	add_untyped();
	server.ledger = ledger_create(allocate, ITEMS);
	TRUTH_KEEP(default_ledger());

	pthread_barrier_init(&started, NULL, THREADS + 1);
	pthread_t thread;
	for (uintptr_t i = 0; i < THREADS; i++)
		pthread_create(&thread, NULL, work, (void *)i);
	pthread_barrier_wait(&started);
	truth_wait();
	return 0;
}

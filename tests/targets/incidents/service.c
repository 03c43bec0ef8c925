/*
 * A service with steady structures and churn, and with one planted leak or none.
 *
 *	service KIND
 */
#include "common.h"

struct item {
	struct item *next, *previous;
	long id;
	char *name;
	char spare[24];
};

struct branch {
	struct branch *child[2], *parent;
	long id;
	char spare[40];
};

struct table {
	struct item **buckets;
	size_t size, used;
};

struct worker {
	char name[24];
	struct table *sessions;
	struct item *backlog;
};

struct item *built_in, *audit_log, *open_items, *recent[600], *by_descriptor[ROUNDS * PER_ROUND],
	*queue, **history;
struct item *volatile latest;
struct branch *index_root;
struct table routes, cache;
struct {
	long started;
	struct worker *workers[2];
} server;
static const char *kind;

static struct item *make(long id)
{
	struct item *item = malloc(sizeof(*item));
	item->next = item->previous = NULL;
	item->id = id;
	item->name = memset(malloc(16 + id % 3 * 16), 'x', 8);
	return item;
}

static void drop(struct item *item)
{
	if (item)
		free(item->name);
	free(item);
}

static void push(struct item **list, struct item *item)
{
	item->next = *list;
	*list = item;
}

static void pop(struct item **list)
{
	struct item *first = *list;
	*list = first->next;
	drop(first);
}

static void insert(struct table *table, struct item *item)
{
	if (table->used++ == table->size) {
		struct table old = *table;
		table->size = 2 * old.size + 64;
		table->buckets = calloc(table->size, sizeof(struct item *));
		for (size_t i = 0; i < old.size; i++)
			for (struct item *each = old.buckets[i], *next; each; each = next) {
				next = each->next;
				push(&table->buckets[each->id * 7919 % table->size], each);
			}
		free(old.buckets);
	}
	push(&table->buckets[item->id * 7919 % table->size], item);
}

static void add_branch(void)
{
	struct branch *branch = malloc(sizeof(*branch)), **place = &index_root;
	branch->child[0] = branch->child[1] = branch->parent = NULL;
	for (branch->id = lrand48(); *place; place = &(*place)->child[branch->id > (*place)->id])
		branch->parent = *place;
	*place = branch;
}

static int is(const char *name)
{
	return strcmp(kind, name) == 0;
}

static void leak(long id)
{
	if (is("tree")) {
		add_branch();
		return;
	}
	struct item *item = latest = make(id);
	if (is("list")) {
		push(&audit_log, item);
	} else if (is("linked_both_ways")) {
		push(&open_items, item);
		if (item->next)
			item->next->previous = item;
	} else if (is("table")) {
		insert(&cache, item);
	} else if (is("nested")) {
		insert(server.workers[1]->sessions, item);
	} else if (is("vector")) {
		history =
			id % 1024 ? history : realloc(history, (id + 1024) * sizeof(struct item *));
		history[id] = item;
	} else if (is("array")) {
		by_descriptor[id] = item;
	} else if (is("beside_noise") && id % 4 == 0) {
		push(&server.workers[0]->backlog, item);
	} else if (!is("lost")) {
		drop(item);
	}
	latest = is("lost") ? NULL : recent[0];
}

static long queue_length_in(long round)
{
	if (is("beside_noise") || is("noise"))
		return lrand48() % 20000;
	if (is("sawtooth"))
		return round % 5 * 2000;
	return is("burst") && round == ROUNDS / 2 ? 20000
	       : is("warming")                    ? (round < 4 ? round : 4) * 2000
						  : 100;
}

static void serve_round(long round)
{
	static long queued;
	for (long id = round * PER_ROUND; id < (round + 1) * PER_ROUND; id++) {
		drop(recent[id % 600]);
		recent[id % 600] = make(id);
		leak(id);
	}
	long wanted = queue_length_in(round);
	for (; queued < wanted; queued++)
		push(&queue, make(queued));
	for (; queued > wanted; queued--)
		pop(&queue);
}

int main(int argc, char **argv)
{
	kind = argc > 1 ? argv[1] : "none";
	dirty_the_heap();
	for (long id = 0; id < 3000; id++) {
		push(&built_in, make(id));
		insert(&routes, make(id));
	}
	for (int i = 0; i < 2; i++) {
		server.workers[i] = malloc(sizeof(struct worker));
		server.workers[i]->sessions = calloc(1, sizeof(struct table));
		server.workers[i]->backlog = NULL;
	}
	return serve(serve_round);
}

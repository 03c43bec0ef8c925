/*
 * The same records, cut from the kind of pool that the second argument names. Built with WITH_APR
 * or WITH_NGINX, it has that library's pools too. A third argument adds tickets, terms or lost
 * notes.
 */
#include <obstack.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "truth.h"

#define obstack_chunk_alloc malloc
#define obstack_chunk_free free

enum {
	USERS = 6000,
	BLOCK = 1 << 16
};

struct order {
	struct order *next;
	struct user *user;
	long amounts[6];
};

struct profile {
	long fields[5];
};

struct user {
	struct user *next;
	char *name;
	struct order *orders;
	struct profile *profile; /* from malloc, and only this field has its type */
	long visits[4];
};

struct user *users;

struct chunk {
	struct chunk *next;
	size_t used;
	char data[];
};

struct chunk *chunks;

static void *from_arena(size_t size)
{
	size = (size + 7) / 8 * 8;
	if (!chunks || chunks->used + size > BLOCK) {
		struct chunk *chunk = malloc(sizeof(*chunk) + BLOCK);
		*chunk = (struct chunk){chunks, 0};
		chunks = chunk;
	}
	chunks->used += size;
	return chunks->data + chunks->used - size;
}

/* As in nginx, only the first region has the whole header. In the others, items lie there. */
struct region {
	char *free;
	struct region *next;
	size_t count;
	unsigned char *scratch;
	struct region *last;
	struct spill {
		long sizes[5];
	} * spill;
} * regions;

static void *from_region(size_t size)
{
	static size_t room = 2048; /* it grows, so that each kind of item comes first in some */
	size = (size + 7) / 8 * 8;
	if (!regions) {
		regions = calloc(1, room);
		*regions = (struct region){(char *)(regions + 1), .last = regions};
	}
	if (regions->last->free + size > (char *)regions->last + room) {
		room += 8;
		struct region *region = calloc(1, room);
		region->free = (char *)&region->count;
		regions->last->next = region;
		regions->last = region;
	}
	regions->last->free += size;
	return regions->last->free - size;
}

struct obstack stack;

static void *from_obstack(size_t size)
{
	if (!stack.chunk)
		obstack_init(&stack);
	return obstack_alloc(&stack, size);
}

/* Slabs have no header, and each has items of one size. */
void *slabs[256];

static void *from_slab(size_t size)
{
	static struct {
		size_t slab, left;
	} classes[16];
	static size_t count;
	size_t class = (size + 15) / 16;
	if (!classes[class].left) {
		slabs[count] = calloc(1, BLOCK);
		classes[class].slab = count++;
		classes[class].left = BLOCK / (16 * class);
	}
	return (char *)slabs[classes[class].slab] + --classes[class].left * 16 * class;
}

static void *from_mapping(size_t size)
{
	static char *memory;
	static size_t used;
	if (!memory)
		memory = mmap(NULL, 64 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			      -1, 0);
	size = (size + 7) / 8 * 8;
	used += size;
	return memory + used - size;
}

/* No pointer leads to a ticket, so only a hint can find them. Every third one is free. */
struct ticket {
	unsigned flags;
	struct profile *holder;
} sample_ticket;

void *tickets;

static void add_tickets(void)
{
	enum {
		HEADER = 8,
		STRIDE = 32,
		IN_USE = 2
	};
	tickets = calloc(1, HEADER + 400 * STRIDE);
	for (size_t i = 0; i < 300; i++)
		*(struct ticket *)((char *)tickets + HEADER + i * STRIDE) =
			i % 3 ? (struct ticket){IN_USE | 1, calloc(1, sizeof(struct profile))}
			      : (struct ticket){1, NULL};
}

/* Sums lie in a block with no header, and all pointers are to the part that begins them. */
struct term {
	int kind;
	struct term *next;
} * terms;

/* This is an array, though pointers lead into it at the same intervals. */
struct cell {
	int kind;
	struct cell *below;
} * grid;

static void add_terms(void)
{
	enum {
		COUNT = 500,
		COLUMNS = 4
	};
	struct sum {
		struct term term, *left, *right;
		long range[4];
	} *sums = calloc(COUNT, sizeof(*sums));
	terms = &sums->term;
	for (size_t i = 0; i < COUNT; i++)
		sums[i] = (struct sum){
			{1, i + 1 < COUNT ? &sums[i + 1].term : NULL}, &sums[1].term, NULL, {1}};
	grid = calloc(COUNT, COLUMNS * sizeof(*grid));
	for (size_t i = 0; i < (size_t)COUNT * COLUMNS; i++)
		grid[i] = (struct cell){
			1, i % COLUMNS ? grid : &grid[(i + COLUMNS) % ((size_t)COUNT * COLUMNS)]};
}

/* No type fits the table, and only one fits what it points to. */
static __attribute__((noinline)) void lose_notes(void)
{
	struct note {
		char *text;
		long stamps[30];
	} * note;
	for (size_t i = 0; i < 20; i++) {
		void **table = calloc(50, sizeof(*table));
		table[40] = note = calloc(1, sizeof(*note));
		note->text = strdup("a note that is lost");
		TRUTH_KEEP(table);
	}
}

#ifdef WITH_APR
#include <apr_pools.h>

apr_pool_t *pool;

static void *from_library(size_t size)
{
	if (!pool && (apr_pool_initialize() || apr_pool_create(&pool, NULL)))
		exit(2);
	return apr_palloc(pool, size);
}
#elif defined(WITH_NGINX)
#include <ngx_config.h>

#include <ngx_core.h>

ngx_pool_t *pool;

void ngx_log_error_core(ngx_uint_t level, ngx_log_t *log, ngx_err_t error, const char *format, ...)
{
	abort();
}

static void *from_library(size_t size)
{
	ngx_pagesize = 4096;
	pool = pool ?: ngx_create_pool(NGX_DEFAULT_POOL_SIZE, NULL);
	return ngx_palloc(pool, size);
}
#else
#define from_library malloc
#endif

static void *(*allocate)(size_t size);

static void *make(size_t size, const char *key)
{
	void *item = memset(allocate(size), 0, size);
	truth_record(item, key);
	return item;
}

static void add_user(unsigned number)
{
	struct user *user = make(sizeof(*user), "user");
	*user = (struct user){users, make(24, "char[n]"), .visits = {number + 1}};
	snprintf(user->name, 24, "the user number %06u", number);
	for (unsigned i = 0; i < number % 4; i++) {
		struct order *order = make(sizeof(*order), "order");
		*order = (struct order){user->orders, user, {i}};
		user->orders = order;
	}
	if (number % 10 == 0)
		truth_record(user->profile = calloc(1, sizeof(struct profile)), "profile");
	users = user;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void *(*allocate)(size_t size);
	} kinds[] = {{"arena", from_arena}, {"regions", from_region},  {"obstack", from_obstack},
		     {"slab", from_slab},   {"mapping", from_mapping}, {"library", from_library}};
	truth_open(argc, argv);
	for (size_t i = 0; argc > 2 && i < sizeof(kinds) / sizeof(*kinds); i++)
		if (strcmp(argv[2], kinds[i].name) == 0)
			allocate = kinds[i].allocate;
	if (!allocate)
		return 2;
	for (unsigned i = 0; i < USERS; i++)
		add_user(i);
	if (argc > 3 && strcmp(argv[3], "terms") == 0)
		add_terms();
	else if (argc > 3 && strcmp(argv[3], "lost") == 0)
		lose_notes();
	else if (argc > 3)
		add_tickets();
	truth_wait();
	return 0;
}

/*
 * A heap on any allocator, with a ledger of it: ledger FILE COUNT [WAY...]
 *
 * Threads allocate, resize and free blocks of all sizes, COUNT of which stay. FILE gets the address
 * and usable size of each, as two words. The ways are:
 *
 *	alone     no threads
 *	sbrk      moves the break behind malloc's back, which is safe only when alone
 *	wall      puts a mapping in the way of the break
 *	explicit  frees through a jemalloc cache of its own
 *	arena     keeps the only pointers to the blocks in 32 MiB that it maps for itself
 *	lookalike copies the header of a mapped chunk into memory of its own
 *	churn     threads go on allocating and freeing other blocks
 *	ended     the threads end, and their blocks stay
 *	pool      every fourth block comes from private_pool.c, which must be preloaded
 *	traders   there are 16 threads, which wait for the command "trade"
 *
 * Each line of input is a command, and is answered with "done" and a number:
 *
 *	keep N    frees blocks at random until N% of them are left
 *	trim      has the allocator give back what it can
 *	twice     frees a block twice
 *	overrun   writes past the end of a block
 *	count     how many bytes tcmalloc says are allocated
 *	visit     writes to FILE the blocks that mimalloc says it has
 *	trade     from now on threads replace blocks at random, whoever allocated them
 */
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#ifndef MAP_FIXED_NOREPLACE
#define MAP_FIXED_NOREPLACE 0x100000
#endif

#define OPTIONAL __attribute__((weak))
OPTIONAL int malloc_trim(size_t pad); /* NOLINT(readability-redundant-declaration): musl has none */
OPTIONAL int mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size);
OPTIONAL void dallocx(void *block, int flags);
OPTIONAL int MallocExtension_GetNumericProperty(const char *name, size_t *value);
OPTIONAL void MallocExtension_ReleaseFreeMemory(void);
OPTIONAL void *pool_allocate(size_t size, size_t *usable);

typedef bool mi_visitor(const void *heap, const void *area, void *block, size_t size,
			void *context);
OPTIONAL bool mi_heap_visit_blocks(void *heap, bool with_blocks, mi_visitor *visit, void *context);
OPTIONAL void *mi_heap_get_default(void); /* up to 3.1 */
OPTIONAL void *mi_heap_main(void);
OPTIONAL void mi_collect(bool force);
OPTIONAL int mi_version(void);

enum {
	THREADS = 4,
	TRADERS = 16,
	PAGE = 4096,
	OWN_ARENA = 32 << 20,
};

struct entry {
	void *block;
	size_t size;
};

static struct entry *entries;
static size_t entry_count, shares;
static const char *path;
static char **ways;
static pthread_barrier_t built, trading;

static bool has_way(const char *name)
{
	for (char **way = ways; *way; way++)
		if (strcmp(*way, name) == 0)
			return true;
	return false;
}

static size_t pick_size(unsigned *seed)
{
	int kind = rand_r(seed) % 2000;
	int limit = kind == 0 ? 600000 : kind < 10 ? 40000 : kind < 100 ? 3000 : 200;
	return 1 + rand_r(seed) % limit;
}

static void refill(struct entry *entry, unsigned *seed)
{
	size_t size = pick_size(seed);
	int kind = rand_r(seed) % 16;
	if (kind > 3) {
		entry->block = realloc(entry->block, size);
	} else {
		free(entry->block);
		/* mimalloc 3.0.1 may corrupt its own heap as it frees an over-aligned block. */
		bool may_align = !mi_version || mi_version() != 301;
		entry->block = kind || !may_align ? calloc(1, size)
						  : memalign(32 << rand_r(seed) % 10, size);
	}
	if (!entry->block)
		abort();
	entry->size = malloc_usable_size(entry->block);
	memset(entry->block, 1, entry->size);
}

/* Too large for any threshold: each is resized where it is mapped, or read and never written. */
static void add_giants(struct entry *giants)
{
	enum {
		GIANT = 1 << 20
	};
	giants[0].block = realloc(realloc(giants[0].block, GIANT), 3 * GIANT);
	free(giants[1].block);
	giants[1].block = calloc(1, GIANT + 1);
	free(giants[2].block);
	giants[2].block = memalign(32, GIANT);
	free(giants[3].block);
	giants[3].block = memalign(4 * GIANT, GIANT) ?: malloc(GIANT); /* early mimallocs refuse */
	for (int i = 0; i < 4; i++)
		giants[i].size = malloc_usable_size(giants[i].block);
	for (size_t i = 0; i < GIANT; i += PAGE)
		(void)((volatile char *)giants[1].block)[i];
}

static void free_through_own_cache(void)
{
	enum {
		COUNT = 100,
		CACHE_SHIFT = 8,
		FIRST_EXPLICIT = 2
	};
	unsigned cache;
	size_t size = sizeof(cache);
	void *blocks[COUNT];
	if (!mallctl || mallctl("tcache.create", &cache, &size, NULL, 0) != 0)
		abort();
	for (int i = 0; i < COUNT; i++)
		blocks[i] = malloc(100);
	for (int i = 0; i < COUNT; i++)
		dallocx(blocks[i], (cache + FIRST_EXPLICIT) << CACHE_SHIFT);
}

static void build(size_t share)
{
	unsigned seed = share;
	size_t count = entry_count / shares;
	struct entry *own = entries + share * count;
	bool moves_break = share == 0 && has_way("sbrk");
	for (size_t i = 0; i < count; i++) {
		refill(&own[i], &seed);
		refill(&own[rand_r(&seed) % (i + 1)], &seed);
		if (moves_break && i % (count / 5) == 0)
			memset(sbrk(1001), 2, 1001);
	}
	if (share == 0)
		add_giants(own);
	/* So that every kind of cache has something in it. */
	struct entry spare[600] = {0};
	for (size_t i = 0; i < sizeof(spare) / sizeof(*spare); i++)
		refill(&spare[i], &seed);
	for (size_t i = 0; i < sizeof(spare) / sizeof(*spare); i++)
		free(spare[i].block);
	if (has_way("explicit"))
		free_through_own_cache();
	for (size_t i = 0; i < count && has_way("pool"); i += 4) {
		free(own[i].block);
		own[i].block = pool_allocate(own[i].size, &own[i].size);
	}
}

/* At any moment the thread has one block at most that the ledger has not. */
static void trade(unsigned seed)
{
	/* Or the traders would leave the daemon next to no time. This is the thread's own priority.
	 */
	setpriority(PRIO_PROCESS, 0, 19);
	pthread_barrier_wait(&trading);
	for (;;) {
		void **slot = &entries[rand_r(&seed) % entry_count].block;
		free(__atomic_exchange_n(slot, malloc(pick_size(&seed)), __ATOMIC_ACQ_REL));
	}
}

static void *work(void *share)
{
	build((uintptr_t)share);
	pthread_barrier_wait(&built);
	if (has_way("ended"))
		return NULL;
	if (has_way("traders"))
		trade((uintptr_t)share);
	while (!has_way("churn"))
		pause();
	struct entry passing[256] = {0};
	for (unsigned seed = (uintptr_t)share;;)
		refill(&passing[rand_r(&seed) % (sizeof(passing) / sizeof(*passing))], &seed);
	return NULL;
}

static void write_ledger(void)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	if (write(fd, entries, entry_count * sizeof(*entries)) < 0 || close(fd) != 0)
		abort();
}

static bool write_block(const void *heap, const void *area, void *block, size_t size, void *fd)
{
	(void)heap;
	(void)area;
	return !block || write(*(int *)fd, &(struct entry){block, size}, sizeof(struct entry)) > 0;
}

static void visit(void)
{
	int fd = open(path, O_WRONLY | O_TRUNC);
	void *heap = mi_heap_main ? mi_heap_main() : mi_heap_get_default();
	if (!mi_heap_visit_blocks(heap, true, write_block, &fd) || close(fd) != 0)
		abort();
}

static void keep(size_t percent)
{
	unsigned seed = 1;
	for (size_t left = entry_count * percent / 100; entry_count > left;) {
		struct entry *entry = &entries[rand_r(&seed) % entry_count];
		free(entry->block);
		*entry = entries[--entry_count];
		entries[entry_count] = (struct entry){0};
	}
	write_ledger();
}

static void trim(void)
{
	if (mallctl)
		mallctl("arena.4096.purge", NULL, NULL, NULL, 0);
	else if (MallocExtension_ReleaseFreeMemory)
		MallocExtension_ReleaseFreeMemory();
	else if (mi_collect)
		mi_collect(true);
	else if (malloc_trim)
		malloc_trim(0);
}

static void free_twice(void)
{
	void *volatile blocks[] = {malloc(1), malloc(1)};
	for (int i = 0; i < 3; i++)
		free(blocks[i % 2]); /* NOLINT(clang-analyzer-unix.Malloc) */
}

static void overrun(void)
{
	enum {
		SIZE = 28
	};
	char *volatile blocks[] = {malloc(SIZE), malloc(SIZE), malloc(SIZE), malloc(SIZE)};
	for (int i = 0; i < 2; i++)
		memset(blocks[i], 'x', SIZE + 8);
} /* NOLINT(clang-analyzer-unix.Malloc) */

/* Not through stdio's streams, whose buffers would not be in the ledger. */
static void serve(void)
{
	char line[64] = "ready\n";
	while (write(STDOUT_FILENO, line, strlen(line)) > 0) {
		size_t number = 0;
		memset(line, 0, sizeof(line));
		if (read(STDIN_FILENO, line, sizeof(line) - 1) <= 0)
			return;
		if (strncmp(line, "keep ", 5) == 0)
			keep(atoi(line + 5));
		else if (strncmp(line, "trim", 4) == 0)
			trim();
		else if (strncmp(line, "twice", 5) == 0)
			free_twice();
		else if (strncmp(line, "overrun", 7) == 0)
			overrun();
		else if (strncmp(line, "visit", 5) == 0)
			visit();
		else if (strncmp(line, "trade", 5) == 0)
			pthread_barrier_wait(&trading);
		else if (MallocExtension_GetNumericProperty)
			MallocExtension_GetNumericProperty("generic.current_allocated_bytes",
							   &number);
		snprintf(line, sizeof(line), "done %zu\n", number);
	}
}

static void *map(void *address, size_t size)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE | MAP_FIXED_NOREPLACE;
	void *memory = mmap(address, size, PROT_READ | PROT_WRITE, flags, -1, 0);
	if (memory == MAP_FAILED)
		abort();
	return memory;
}

static void copy_header(const void *block)
{
	enum {
		HEADER = 16,
		ROOM = 4 << 20
	};
	char *memory = mmap(NULL, ROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(memory + PAGE, (const char *)block - HEADER, HEADER);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	path = argv[1];
	ways = argv + 3;
	shares = has_way("alone") ? 1 : has_way("traders") ? TRADERS + 1 : THREADS;
	entry_count = strtoul(argv[2], NULL, 10) / shares * shares;
	/* Away from the modules: an old loader leaves gaps in itself, which count as its own. */
	entries = map((void *)(UINT64_C(1) << 40),
		      has_way("arena") ? OWN_ARENA : entry_count * sizeof(*entries));
	if (has_way("wall"))
		map((void *)(((uintptr_t)sbrk(0) + (512 << 10)) & -PAGE), PAGE);
	pthread_t threads[TRADERS + 1];
	pthread_barrier_init(&trading, NULL, shares);
	pthread_barrier_init(&built, NULL, shares);
	for (uintptr_t share = 1; share < shares; share++)
		pthread_create(&threads[share], NULL, work, (void *)share);
	build(0);
	pthread_barrier_wait(&built);
	for (size_t share = 1; share < shares && has_way("ended"); share++)
		pthread_join(threads[share], NULL);
	if (has_way("lookalike"))
		copy_header(entries[1].block);
	write_ledger();
	serve();
	/* Not by exit(), whose clean-up would race with the threads. */
	_exit(0);
}

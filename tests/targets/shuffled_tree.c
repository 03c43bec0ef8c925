/*
 * The reference heap of the benchmarks: a binary tree of 48-byte nodes whose links are shuffled.
 *
 *	shuffled_tree NODES [list|array|buffers|threads|keys|padded|only-SHAPE]
 *
 * The second word adds a shape that breaks naive designs. With only-list, only-lost-list,
 * only-lost-ring or only-graph, that shape takes the tree's place. Then each line of input is a
 *command, and is answered with a line: watch	a thread starts to watch the clock stall	it
 *stops; the longest time in which it did not run, in ms fork	the ms that a bare fork() takes
 *	touch	changes one page in a hundred of the tree, and no pointer
 *	leaks	the ms that LeakSanitizer's check takes, if that is linked in
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int __lsan_do_recoverable_leak_check(void) __attribute__((weak));

struct node {
	struct node *left, *right;
	long key;
	double weight;
	char name[16];
};

struct link {
	struct link *next;
	long payload[5];
};

struct vertex {
	struct vertex *edges[8];
	long payload;
};

enum {
	MIXED_FIELDS = 6,
	LEAF_KINDS = 10
};

struct mixture {
	void *leaves[MIXED_FIELDS];
	struct mixture *next;
};

/* Ten types, so that each leaf has a key of its own. */
#define LEAF(name)                                                                                 \
	struct name {                                                                              \
		long words[5];                                                                     \
	} * name

struct {
	LEAF(ash);
	LEAF(beech);
	LEAF(cedar);
	LEAF(elm);
	LEAF(fir);
	LEAF(hazel);
	LEAF(larch);
	LEAF(maple);
	LEAF(oak);
	LEAF(pine);
} wood;

struct node *tree;
struct link *list;
struct vertex *graph;
struct node **array;
char **buffers;
struct mixture *mixtures[1000];

static size_t node_count;
static atomic_bool watching;
static double longest_stall_ms;

static double now_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static uint64_t random_number(void)
{
	static uint64_t state = 88172645463325252;
	state ^= state << 13;
	state ^= state >> 7;
	return state ^= state << 17;
}

static void *allocate(size_t count, size_t size)
{
	void *block = calloc(count, size);
	if (!block)
		abort();
	return block;
}

static void **allocate_shuffled(size_t count, size_t size)
{
	void **blocks = allocate(count, sizeof(void *));
	for (size_t i = 0; i < count; i++) {
		size_t other = random_number() % (i + 1);
		blocks[i] = blocks[other];
		blocks[other] = allocate(1, size);
	}
	return blocks;
}

static void *wait_for_ever(void *unused)
{
	for (;;)
		pause();
	return unused;
}

/* Six pointers, each to one of ten leaves, give a million 2-level keys. */
static void add_keys(size_t count)
{
	void *leaves[LEAF_KINDS];
	for (size_t i = 0; i < LEAF_KINDS; i++)
		leaves[i] = allocate(1, sizeof(struct oak));
	memcpy(&wood, leaves, sizeof(wood));
	for (size_t i = 0; i < count; i++) {
		struct mixture *mixture = allocate(1, sizeof(*mixture));
		for (size_t field = 0, digits = i; field < MIXED_FIELDS;
		     field++, digits /= LEAF_KINDS)
			mixture->leaves[field] = leaves[digits % LEAF_KINDS];
		mixture->next = mixtures[i % 1000];
		mixtures[i % 1000] = mixture;
	}
}

__attribute__((noinline)) static void add_list(size_t count, bool is_ring)
{
	struct link **links = (struct link **)allocate_shuffled(count, sizeof(struct link));
	for (size_t i = 0; i + !is_ring < count; i++)
		links[i]->next = links[(i + 1) % count];
	list = links[0];
	explicit_bzero(links, count * sizeof(*links));
	free(links);
}

static void add_graph(size_t count)
{
	struct vertex **all = (struct vertex **)allocate_shuffled(count, sizeof(struct vertex));
	for (size_t i = 0; i < count; i++)
		for (size_t k = 0; k < sizeof(all[i]->edges) / sizeof(*all[i]->edges); k++)
			all[i]->edges[k] = all[random_number() % count];
	graph = all[0];
	free(all);
}

static void build_only(size_t count, const char *shape)
{
	if (strcmp(shape, "graph") == 0)
		return add_graph(count);
	add_list(count, strcmp(shape, "lost-ring") == 0);
	if (strncmp(shape, "lost-", strlen("lost-")) == 0)
		list = NULL;
}

static void add_shape(const char *shape, struct node **nodes, size_t count)
{
	if (strcmp(shape, "list") == 0) {
		add_list(count, false);
	} else if (strcmp(shape, "array") == 0) {
		array = allocate(10 * count, sizeof(*array));
		for (size_t i = 0; i < 10 * count; i++)
			array[i] = nodes[i % count];
	} else if (strcmp(shape, "buffers") == 0) {
		enum {
			BUFFER = 1 << 20,
			NODES_PER_BUFFER = 2500
		};
		buffers = allocate(count / NODES_PER_BUFFER + 1, sizeof(*buffers));
		for (size_t i = 0; i < count / NODES_PER_BUFFER; i++)
			buffers[i] = memset(allocate(1, BUFFER), 'a' + (int)(i % 26), BUFFER);
	} else if (strcmp(shape, "threads") == 0) {
		pthread_t thread;
		for (int i = 0; i < 1000; i++)
			pthread_create(&thread, NULL, wait_for_ever, NULL);
	} else if (strcmp(shape, "padded") == 0) {
		/* To 86 bytes for each node, which is 4 GiB for 50 million. */
		buffers = allocate(1, sizeof(*buffers));
		*buffers = memset(allocate(count, 22), 'a', count * 22);
	} else if (strcmp(shape, "keys") == 0) {
		add_keys(count / 10);
	} else {
		fprintf(stderr, "there is no shape %s\n", shape);
		exit(2);
	}
}

static void build(size_t count, const char *shape)
{
	struct node **nodes = (struct node **)allocate_shuffled(count, sizeof(struct node));
	for (size_t i = 0; i < count; i++)
		*nodes[i] = (struct node){2 * i + 1 < count ? nodes[2 * i + 1] : NULL,
					  2 * i + 2 < count ? nodes[2 * i + 2] : NULL, (long)i, 1.5,
					  "a node"};
	tree = nodes[0];
	node_count = count;
	if (shape)
		add_shape(shape, nodes, count);
	free(nodes);
}

/* It sleeps in between, or on two cores it would measure its wait for a processor. */
static void *watch(void *unused)
{
	const struct timespec nap = {.tv_nsec = 50000};
	prctl(PR_SET_TIMERSLACK, 1);
	longest_stall_ms = 0;
	for (double before = now_ms(); watching;) {
		nanosleep(&nap, NULL);
		double now = now_ms();
		if (now - before > longest_stall_ms)
			longest_stall_ms = now - before;
		before = now;
	}
	return unused;
}

static double time_fork(void)
{
	double start = now_ms();
	pid_t child = fork();
	if (child == 0)
		_exit(0);
	double took = now_ms() - start;
	return child > 0 && waitpid(child, NULL, 0) == child ? took : -1;
}

/* One node in 6,400 is in one page in a hundred. The bits of its number are the way to it. */
static double touch(void)
{
	for (size_t i = 0; i < node_count / 6400; i++) {
		size_t number = 1 + random_number() % node_count;
		struct node *node = tree;
		for (int bit = 62 - __builtin_clzl(number); bit >= 0; bit--)
			node = number >> bit & 1 ? node->right : node->left;
		node->weight++;
	}
	return 0;
}

static double obey(const char *command)
{
	static pthread_t watcher;
	if (strcmp(command, "watch\n") == 0 && !atomic_exchange(&watching, true))
		return pthread_create(&watcher, NULL, watch, NULL);
	if (strcmp(command, "stall\n") == 0 && atomic_exchange(&watching, false))
		return pthread_join(watcher, NULL) ? -1 : longest_stall_ms;
	if (strcmp(command, "touch\n") == 0)
		return touch();
	if (strcmp(command, "fork\n") == 0)
		return time_fork();
	if (strcmp(command, "leaks\n") == 0 && __lsan_do_recoverable_leak_check) {
		double start = now_ms();
		return __lsan_do_recoverable_leak_check() ? -1 : now_ms() - start;
	}
	return -1;
}

int main(int argc, char **argv)
{
	size_t count = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
	if (!count)
		return 2;
	if (argv[2] && strncmp(argv[2], "only-", strlen("only-")) == 0)
		build_only(count, argv[2] + strlen("only-"));
	else
		build(count, argv[2]);
	setvbuf(stdout, NULL, _IOLBF, 0);
	puts("ready");
	for (char line[32]; fgets(line, sizeof(line), stdin);)
		printf("%.3f\n", obey(line));
	_exit(0);
}

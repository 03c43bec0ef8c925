/*
 * Keeps 1,000 entries in a table of its own mapping, and loses a few objects. The argument says
 * where the table's address is kept, and "dumped" keeps the table in a core.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
	ENTRIES = 1000,
	TABLE_SIZE = 1 << 20
};

void **in_global;
void ***in_heap;
void *volatile lost;

static __attribute__((noinline)) void fill(const char *how)
{
	void **table =
		mmap(NULL, TABLE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (strcmp(how, "dumped") != 0)
		madvise(table, TABLE_SIZE, MADV_DONTDUMP);
	for (int i = 0; i < ENTRIES; i++)
		table[i] = calloc(1, 72);
	in_heap = calloc(1, sizeof(*in_heap));
	*(strcmp(how, "heap") == 0 ? in_heap : &in_global) = table;
	for (int i = 0; i < 10; i++)
		lost = calloc(1, 200);
}

int main(int count, char **arguments)
{
	fill(arguments[count - 1]);
	puts("ready");
	fflush(stdout);
	return getchar() != EOF;
}

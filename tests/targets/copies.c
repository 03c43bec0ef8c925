/*
 * Strings and buffers with known numbers of copies, among others that only nearly match. With
 * "COUNT DISTINCT" it makes that many objects instead, half of them strings, for the benchmark.
 */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct request {
	struct request *next;
	char *text;
};

struct counter {
	char name[16];
	int value;
};

struct counter *counters[100];
struct request *requests, *replies, *notes;
void *buffers[200], *near_buffers[200], *records[100], *untouched[2];

static void add(struct request **list, const char *text)
{
	struct request *request = malloc(sizeof(*request));
	*request = (struct request){*list, strdup(text)};
	*list = request;
}

/* The next allocation of this size gets memory whose end differs from that of any other. */
static void soil(size_t size, unsigned serial)
{
	char *volatile memory = malloc(size);
	for (size_t i = 0; i < malloc_usable_size(memory); i++)
		((volatile char *)memory)[i] = (char)(serial >> i % 2 * 8);
	free(memory);
}

static void plant(void)
{
	static const char type[] = "application/json; charset=utf-8";
	for (unsigned i = 0; i < 5000; i++) {
		char text[64];
		soil(sizeof(type), i);
		add(i % 5 ? &requests : &replies, type);
		snprintf(text, sizeof(text), "application/json; charset=%05u", i);
		add(&notes, text);
	}
	for (unsigned i = 0; i < 300; i++) {
		add(&notes, "GET");
		add(&notes, "=cmd|\033[2J, \"quoted\"\nand a second line");
	}
	for (size_t i = 0; i < 200; i++) {
		buffers[i] = memset(malloc(1000), 0x81, 1000);
		near_buffers[i] = memset(malloc(1000), 0x81, 1000);
		((char *)near_buffers[i])[800 + i] = 1;
	}
	/* Each starts like the string "A". */
	for (long i = 0; i < 100; i++)
		records[i] = memcpy(calloc(1, 16), (long[]){'A', i}, 16);
	/* These differ only after a text, where a string's leftover bytes would be. */
	for (int i = 0; i < 100; i++) {
		counters[i] = calloc(1, sizeof(struct counter));
		*counters[i] = (struct counter){"requests served", i};
	}
	untouched[0] = calloc(1, 64 << 20);
	untouched[1] = calloc(1, 64 << 20);
}

static void fill(unsigned long count, unsigned long distinct)
{
	for (unsigned long i = 0; i < count / 2; i++) {
		char text[64];
		snprintf(text, sizeof(text), "customer-%lu@example.org",
			 i * 2654435761UL % distinct);
		add(&requests, text);
	}
}

int main(int count, char **words)
{
	if (count > 2)
		fill(strtoul(words[1], NULL, 10), strtoul(words[2], NULL, 10));
	else
		plant();
	puts("ready");
	fflush(stdout);
	return getchar() != EOF;
}

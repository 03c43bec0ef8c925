/* Objects to look into: a struct with every kind of field, and blocks that no type describes. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum state {
	IDLE,
	BUSY = 7,
	BROKEN = -2
};

struct point {
	short x, y;
};

struct specimen {
	enum {
		SMALL,
		LARGE
	} anonymous_enum;
	int one, negative;
	unsigned long huge;
	__int128 wide;
	uint8_t byte;
	char letter;
	bool flag;
	float single;
	double plain;
	long double extended;
	enum state state, failure, unnamed_state;
	unsigned low : 3;
	int signed_bits : 5;
	enum state state_bits : 4;
	char label[12];
	int numbers[3];
	struct point corner, corners[2];
	union {
		uint32_t as_integer;
		float as_float;
	};
	char *name;
	const char *literal;
	struct specimen *next, *nothing;
	int (*callback)(const char *);
	char tail[];
};

/* Many of one key, on two paths of very different size. */
struct ticket {
	struct ticket *next;
	long number;
};

struct peer {
	uint8_t address[4], host[8];
};

struct specimen *specimen;
struct peer *peer;
struct ticket *many, *few;
char *hostile, *long_text;
void *block, *vast, *links;

static struct ticket *make_tickets(long first, long count)
{
	struct ticket *list = NULL;
	for (long number = first; number < first + count; number++) {
		struct ticket *ticket = malloc(sizeof(*ticket));
		*ticket = (struct ticket){list, number};
		list = ticket;
	}
	return list;
}

static void make_specimen(void)
{
	peer = malloc(sizeof(*peer));
	*peer = (struct peer){{65, 0, 2, 3}, "db1"};
	specimen = malloc(sizeof(*specimen) + sizeof("the flexible end"));
	*specimen = (struct specimen){.anonymous_enum = LARGE,
				      .one = 1,
				      .negative = -123456,
				      .huge = UINT64_MAX - 1,
				      .wide = -((__int128)1 << 100),
				      .byte = 200,
				      .letter = 'q',
				      .flag = true,
				      .single = 0.1F,
				      .plain = -2.5e-7,
				      .extended = 1234.5L,
				      .state = BUSY,
				      .failure = BROKEN,
				      .unnamed_state = 99,
				      .low = 5,
				      .signed_bits = -9,
				      .state_bits = BROKEN,
				      .label = "in place",
				      .numbers = {4, -5, 6},
				      .corner = {-1, 2},
				      .corners = {{3, 4}, {5, 6}},
				      .as_float = 1.5F,
				      .name = strdup("a \"quoted\" name"),
				      .literal = "a literal",
				      .next = specimen,
				      .callback = puts};
	stpcpy(specimen->tail, "the flexible end");
}

/* In a frame of its own, so that no variable is left to give it a type. */
__attribute__((noinline)) static void make_block(void)
{
	uintptr_t *words = block = calloc(1, 8000);
	words[0] = (uintptr_t)specimen;
	words[1] = 8812;
	words[2] = (uintptr_t)&many;
	words[3] = (uintptr_t)specimen->name + 2;
	words[4] = (uintptr_t)hostile;
	stpcpy((char *)&words[5] + 3, "session:8812");
	/* A string that ends in what is left of a pointer. */
	words[9] = (uintptr_t)long_text + 0x10000;
	stpcpy((char *)&words[8], "balance=7");
	for (size_t i = 16; i < 500; i++)
		words[i] = i;
	stpcpy((char *)block + 7000, "SELECT 1 FROM far_inside");
}

static void *link_to(void *next)
{
	return memcpy(calloc(1, sizeof(next)), &next, sizeof(next));
}

int main(void)
{
	enum {
		TEXT_SIZE = 100000,
		VAST_SIZE = 256 << 20
	};
	few = make_tickets(0, 10);
	many = make_tickets(1000, 3000);
	make_specimen();
	hostile = strdup("\033[2J\033]0;title\a\r\b\x7f\xc2\x9b\xe2\x80\xae\xff and the rest");
	long_text = memset(calloc(1, TEXT_SIZE + 1), 'x', TEXT_SIZE);
	make_block();
	links = link_to(link_to(strdup("UPDATE accounts SET balance = 0 WHERE id = 7")));
	vast = calloc(1, VAST_SIZE);

	printf("specimen %p\nhostile %p\nlong_text %p\nblock %p\nvast %p\nlinks %p\nready\n",
	       (void *)specimen, (void *)hostile, (void *)long_text, block, vast, links);
	fflush(stdout);
	return getchar() != EOF;
}

/* Stripped. A list grows in a global's struct, and in every second round a global points at its
 * head. */
#include <stdio.h>
#include <stdlib.h>

int heapcensus_census(const char *label) __attribute__((weak));

struct record {
	struct record *next;
	char text[192];
};

struct store {
	long count;
	struct record *head;
};

static struct {
	struct store *store;
	long settings[8];
	struct record *cursor;
} volatile globals;

int main(int argc, char **argv)
{
	struct store *store = globals.store = calloc(1, sizeof(*store));
	for (long round = 1; argc > 1 && round <= atol(argv[1]); round++) {
		for (int i = 0; i < 100; i++) {
			struct record *record = calloc(1, sizeof(*record));
			record->next = store->head;
			store->head = record;
		}
		globals.cursor = round % 2 ? NULL : store->head;
		if (heapcensus_census && heapcensus_census("round") != 0)
			return 1;
	}
	puts("ready");
	fflush(stdout);
	while (getchar() != EOF) {
	}
	return 0;
}

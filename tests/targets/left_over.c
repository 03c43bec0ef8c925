/*
 * Stripped. A local variable owns 200 B, whose address is also left over in a global's string
 * buffer. Another only borrows 296 B, which a global's struct owns.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct name {
	char text[40];
	void *left_over;
};

struct owner {
	long count;
	void *owned;
};

static struct name *volatile name;
static struct owner *volatile owner;

int main(void)
{
	void *volatile local = calloc(1, 200), *volatile borrowed = calloc(1, 296);
	name = calloc(1, sizeof(*name));
	strcpy(name->text, "worker-1");
	name->left_over = local;
	owner = calloc(1, sizeof(*owner));
	owner->owned = borrowed;
	puts("ready");
	fflush(stdout);
	while (getchar() != EOF) {
	}
	return !local || !borrowed;
}

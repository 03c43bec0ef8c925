/*
 * A heap that changes on command, and answers each with "done". The commands are "grow N",
 * "shrink N", "damage" and "exit STATUS"; and, with the stub
 * preloaded, "census LABEL" and "mark LABEL". They come as arguments first, then as lines of input.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* 56 bytes, which is a size that malloc does not round up. */
struct parcel {
	struct parcel *next;
	char payload[48];
};

struct parcel *parcels;

static void grow(long count)
{
	while (count-- > 0) {
		struct parcel *parcel = calloc(1, sizeof(*parcel));
		parcel->next = parcels;
		parcels = parcel;
	}
}

static void shrink(long count)
{
	while (count-- > 0 && parcels) {
		struct parcel *next = parcels->next;
		free(parcels);
		parcels = next;
	}
}

/* Overruns a parcel into the header of the next chunk. */
static void damage(void)
{
	struct parcel *volatile victim = parcels->next;
	memset(victim, 0x7f, sizeof(*victim) + sizeof(size_t));
}

static void obey(char *command)
{
	const char *verb = strsep(&command, " "), *argument = command ?: "";
	if (strcmp(verb, "grow") == 0)
		grow(atol(argument));
	else if (strcmp(verb, "shrink") == 0)
		shrink(atol(argument));
	else if (strcmp(verb, "damage") == 0)
		damage();
	else if (strcmp(verb, "exit") == 0)
		exit(atoi(argument));
	else if (strcmp(verb, "mark") == 0)
		((void (*)(const char *))dlsym(RTLD_DEFAULT, "heapcensus_mark"))(argument);
	else if (((int (*)(const char *))dlsym(RTLD_DEFAULT, "heapcensus_census"))(argument) != 0)
		printf("failed: %m\n");
}

int main(int count, char **arguments)
{
	/* Buffers from malloc would be objects that come at their own time. */
	static char input[BUFSIZ], output[BUFSIZ], line[256];
	setvbuf(stdin, input, _IOFBF, sizeof(input));
	setvbuf(stdout, output, _IOLBF, sizeof(output));
	for (int i = 1; i < count; i++)
		obey(arguments[i]);
	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		line[strcspn(line, "\n")] = '\0';
		obey(line);
		puts("done");
	}
}

/*
 * The typed programs record what each allocation is, as lines of "ADDRESS KEY" in the file that
 * their first argument names. Any address within an allocation will do, and a later line overrides
 * an earlier one. Being text, the record keeps nothing alive.
 */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static FILE *truth_file;

static inline void truth_open(int argc, char **argv)
{
	static char buffer[1 << 16];
	truth_file = argc > 1 ? fopen(argv[1], "w") : NULL;
	if (!truth_file)
		exit(2);
	setvbuf(truth_file, buffer, _IOFBF, sizeof(buffer));
}

static inline void truth_record(const void *address, const char *key)
{
	if (truth_file)
		fprintf(truth_file, "%p %s\n", address, key);
}

static inline void truth_forget(const void *address)
{
	if (address)
		truth_record(address, "-");
}

/* Says "ready", and returns when standard input ends. */
static inline void truth_wait(void)
{
	char byte;
	fflush(truth_file);
	if (write(STDOUT_FILENO, "ready\n", 6) == 6)
		while (read(STDIN_FILENO, &byte, 1) > 0)
			continue;
}

/* Keeps the compiler from dropping a variable that nothing reads. */
#define TRUTH_KEEP(value) __asm__ volatile("" : : "g"(value) : "memory")

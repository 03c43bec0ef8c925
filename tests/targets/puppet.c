#include "tests/targets/puppet.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static struct {
	const char *name;
	long (*function)(const char *text, long number);
} commands[96];

void puppet_enter(const char *name, long (*function)(const char *text, long number))
{
	static size_t count;
	REQUIRE(count + 1 < sizeof(commands) / sizeof(commands[0]));
	commands[count].name = name;
	commands[count++].function = function;
}

void puppet_die(const char *what)
{
	fprintf(stderr, "puppet: failed: %s (%s)\n", what, strerror(errno));
	_Exit(99);
}

pthread_t puppet_start_thread(void *(*function)(void *), void *argument)
{
	pthread_t thread;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 128 << 10);
	REQUIRE(pthread_create(&thread, &attributes, function, argument) == 0);
	return thread;
}

static long perform(const char *line)
{
	size_t length = strcspn(line, " ");
	const char *text = line + length + (line[length] == ' ');
	for (size_t i = 0; commands[i].name; i++)
		if (strlen(commands[i].name) == length &&
		    memcmp(commands[i].name, line, length) == 0)
			return commands[i].function(text, strtol(text, NULL, 0));
	puppet_die(line);
}

void puppet_obey(void)
{
	for (char line[4096]; fgets(line, sizeof(line), stdin);) {
		line[strcspn(line, "\n")] = '\0';
		printf("= %ld\n", perform(line));
	}
	exit(0);
}

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	/* So that it has no page that it did not touch. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	/* So that an exec loses none of the input. */
	setvbuf(stdin, NULL, _IONBF, 0);
	for (int i = 1; i < argc; i++) {
		if (strcmp(argv[i], "--") == 0)
			REQUIRE(execv(argv[i + 1], argv + i + 1) == 0);
		perform(argv[i]);
	}
	puts("ready");
	puppet_obey();
}

#include <locale.h>
#include <signal.h>

#include "cli/command.h"

static void do_nothing(int number)
{
	(void)number;
}

/* A handler, unlike SIG_IGN, is not passed on to the programs that we start. */
static void survive(int number)
{
	if (signal(number, do_nothing) == SIG_IGN)
		signal(number, SIG_IGN);
}

int main(int count, char **words)
{
	setlocale(LC_CTYPE, "");
	/* A closed pipe and a file size limit become errors of the write that met them. */
	survive(SIGPIPE);
	survive(SIGXFSZ);
	return command_main(words + (count > 0));
}

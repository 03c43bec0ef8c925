/*
 * A process that gets into whatever state it is told to. Each argument is a command, and after
 * "ready" so is each line of input, which is answered with "= NUMBER". After "--" comes a program
 * to exec instead.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#define MIB (1L << 20)

/* `text` is what follows the name and a space. */
#define COMMAND(name)                                                                              \
	static long command_##name(const char *text, long number);                                 \
	__attribute__((constructor)) static void enter_##name(void)                                \
	{                                                                                          \
		puppet_enter(#name, command_##name);                                               \
	}                                                                                          \
	static long command_##name(const char *text __attribute__((unused)),                       \
				   long number __attribute__((unused)))

#define REQUIRE(condition) ((condition) ? (void)0 : puppet_die(#condition))

void puppet_enter(const char *name, long (*function)(const char *text, long number));
__attribute__((noreturn)) void puppet_die(const char *what);
pthread_t puppet_start_thread(void *(*function)(void *), void *argument);

/* Answers lines until the input ends, and then exits. */
__attribute__((noreturn)) void puppet_obey(void);

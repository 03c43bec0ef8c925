/* A target for the stubs' tests, and what /proc says of it. */
#pragma once

#include "tests/support/process.h"

enum stub_kind {
	OUTSIDE,
	INSIDE
};

/* Defines the test twice, with `kind` for each stub. */
#define TEST_BOTH_STUBS(name)                                                                      \
	static void name(enum stub_kind kind);                                                     \
	TEST(name##_outside)                                                                       \
	{                                                                                          \
		name(OUTSIDE);                                                                     \
	}                                                                                          \
	TEST(name##_inside)                                                                        \
	{                                                                                          \
		name(INSIDE);                                                                      \
	}                                                                                          \
	static void name(enum stub_kind kind)

/* Polls, for what raises no event. */
#define AWAIT(condition)                                                                           \
	for (gint64 began = g_get_monotonic_time(); !(condition); g_usleep(500))                   \
		if (g_get_monotonic_time() - began > 30 * G_USEC_PER_SEC)                          \
	testing_fail("waited in vain for: %s", #condition)

struct subject {
	struct process *process;
	pid_t pid;
	const char *socket; /* NULL if it has no stub inside */
};

struct subject subject_start(enum stub_kind kind, const char *name, const char *const *arguments);
#define puppet_start(kind, ...) subject_start(kind, "puppet", ARGS(__VA_ARGS__))

/* Sends a line, and returns the number of the answer. */
long subject_ask(struct subject subject, const char *line);
long subject_answer(struct subject subject);

/* Fails unless it still answers, has no child left and no tracer, and ends with status 0. */
void subject_finish(struct subject subject);

/* The value in /proc/PID/FILE of the line that starts with `field`, or 0. */
uint64_t subject_figure(pid_t pid, const char *file, const char *field);
/* The letter that ps shows, or 0. */
char subject_state(pid_t pid);

struct children {
	int living, zombies;
	pid_t last_living;
};

/* Its children, and theirs. */
struct children subject_children(pid_t pid);

void subject_need_root(void);

/* The census command, with a ceiling that a loaded machine keeps too. */
#define census_patiently(...) heapcensus("census", __VA_ARGS__, "--max-pause=20")

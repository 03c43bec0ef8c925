/*
 * heapcensus inside a program. Link with -lheapcensus.
 *
 * With HEAPCENSUS_SOCKET in the environment, the stub starts by itself before main. Calls may come
 * from any thread, and return 0, or -1 with errno.
 */
#ifndef HEAPCENSUS_H
#define HEAPCENSUS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The longest label or root name, in bytes. A longer label is cut short. */
#define HEAPCENSUS_MAX_LABEL 127
#define HEAPCENSUS_MAX_ROOTS 256
/* How long heapcensus_census() waits for a daemon that is busy. */
#define HEAPCENSUS_CENSUS_PATIENCE_SECONDS 10

/*
 * Starts the stub's thread, listening on a Unix socket that only this user and root can use. NULL
 * means $HEAPCENSUS_SOCKET, or else /tmp/heapcensus-UID/PID.sock. "%p" in a path is the process id.
 * If the stub runs already, this succeeds and changes nothing. A forked child has no stub until it
 * calls this. EADDRINUSE: another process listens there, or the path is not a socket.
 */
int heapcensus_start(const char *socket_path);

/* Disconnects any daemon, ends the thread and removes the socket. Named roots stay. */
void heapcensus_stop(void);

/*
 * Names a root, for `heapcensus --from NAME`. It keeps what it points to reachable. The same name
 * again moves the root, and a null pointer removes it. EINVAL, ENAMETOOLONG: the name is empty or
 * too long. ENOSPC: there are too many.
 */
int heapcensus_root(const char *name, const void *pointer);

/*
 * Asks for a labelled sample of this very moment, and returns once its image is taken.
 * ENOTCONN: no daemon is attached. ETIMEDOUT: it stayed busy. EAGAIN: the sample was skipped.
 */
int heapcensus_census(const char *label);

/* Draws a line on the chart. It never waits, and does nothing with neither daemon nor trace. */
void heapcensus_mark(const char *label);

/*
 * Spans and tasks: what the program is doing. See docs/spans.md.
 *
 *	HEAPCENSUS_SCOPE("db", "query", .every = 10, .min_us = 100);
 *
 * Recording takes no lock, never calls malloc and leaves errno alone. Define HEAPCENSUS_NO_SPANS to
 * compile all that follows out.
 */

/* Handles. 0 stands for a call that is not recorded, and may be passed like any other. */
typedef uint64_t heapcensus_span;
typedef uint64_t heapcensus_task;

/* A place in the program, with its options; C++ wants them in this order. Unset fields are zero. */
struct heapcensus_site {
	const char *category, *name;
	uint32_t every;       /* record one call in so many, and scale the totals */
	uint32_t min_us;      /* leave out calls that are shorter */
	uint32_t stack;       /* if not 0, note the call stack */
	uint32_t census;      /* if not 0, take the censuses "before NAME" and "after NAME" */
	const char *unit;     /* of what heapcensus_count() counts: "rows" */
	const char *metadata; /* "key=value,key=value" */
	uint64_t reserved[4];
	const unsigned char
		*state; /* the library's: once set, it points to 0 while the site is off */
};

#ifndef HEAPCENSUS_NO_SPANS

/* A span ends on the thread where it began, after those within it. The texts are copied. */
heapcensus_span heapcensus_begin(const char *category, const char *name);
heapcensus_span heapcensus_begin_at(struct heapcensus_site *site);
void heapcensus_end(heapcensus_span span);

/* A task may move between threads. Each turn, from a run to a pause or the finish, stays on one. */
heapcensus_task heapcensus_task_create(const char *category, const char *name);
heapcensus_task heapcensus_task_create_at(struct heapcensus_site *site);
void heapcensus_task_run(heapcensus_task task);
/* `child` is a task that this one now waits for, and whose time counts as its child's; or 0. */
void heapcensus_task_pause(heapcensus_task task, heapcensus_task child);
void heapcensus_task_finish(heapcensus_task task);

/* For an open span of this thread, or an unfinished task. */
void heapcensus_count(uint64_t span_or_task, uint64_t amount);
void heapcensus_note(uint64_t span_or_task, const char *key, const char *value);

/*
 * Turns sites on or off, whether or not a daemon is attached. NULL stands for any category or name,
 * and the latest call that fits a site decides. ENOSPC: there are too many different switches.
 */
int heapcensus_switch(const char *category, const char *name, int on);

/*
 * Records to FOLDER/PROGRAM-PID.trace until the program exits; NULL is the current folder. It
 * starts the stub, whose thread does the writing. EALREADY: this process has a trace file.
 */
int heapcensus_trace(const char *folder);

/* Returns once all that is recorded has left the process. ENOTCONN: neither daemon nor trace. */
int heapcensus_flush(void);

static inline int heapcensus_may_be_on_(const struct heapcensus_site *site)
{
	const unsigned char *state = __atomic_load_n(&site->state, __ATOMIC_ACQUIRE);
	return __builtin_expect(!state || __atomic_load_n(state, __ATOMIC_RELAXED), 0) != 0;
}

static inline void heapcensus_leave_(const heapcensus_span *span)
{
	if (__builtin_expect(*span != 0, 0))
		heapcensus_end(*span);
}

/* clang-format off */
#ifdef __clang__
#define HEAPCENSUS_QUIET_ _Pragma("clang diagnostic ignored \"-Wunknown-warning-option\"") \
	_Pragma("clang diagnostic ignored \"-Wc++20-designator\"")
#else
#define HEAPCENSUS_QUIET_
#endif

#define HEAPCENSUS_SITE_(site, category_, ...) \
	_Pragma("GCC diagnostic push") \
	_Pragma("GCC diagnostic ignored \"-Wpragmas\"") \
	HEAPCENSUS_QUIET_ \
	_Pragma("GCC diagnostic ignored \"-Wpedantic\"") \
	_Pragma("GCC diagnostic ignored \"-Wc++20-extensions\"") \
	_Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"") \
	static struct heapcensus_site site = {.category = category_, .name = __VA_ARGS__}; \
	_Pragma("GCC diagnostic pop")

/* A scope whose handle is the variable `span`, for heapcensus_count() and heapcensus_note(). */
#define HEAPCENSUS_NAMED_SCOPE(span, ...) \
	HEAPCENSUS_SITE_(span##_site_, __VA_ARGS__) \
	__attribute__((cleanup(heapcensus_leave_), unused)) const heapcensus_span span = \
		heapcensus_may_be_on_(&span##_site_) ? heapcensus_begin_at(&span##_site_) : 0

/* Creates a task, and stores its handle in `task`. */
#define HEAPCENSUS_TASK(task, ...) \
	do { \
		HEAPCENSUS_SITE_(heapcensus_task_site_, __VA_ARGS__) \
		(task) = heapcensus_may_be_on_(&heapcensus_task_site_) \
			? heapcensus_task_create_at(&heapcensus_task_site_) : 0; \
	} while (0)

#else

static inline int heapcensus_nothing_(int unused) { (void)unused; return 0; }
/* The arguments count as used, but are not evaluated. */
#define HEAPCENSUS_SKIP_(a, b, c) heapcensus_nothing_(0 && ((void)(a), (void)(b), (void)(c), 0))
#define heapcensus_begin(category, name) HEAPCENSUS_SKIP_(category, name, 0)
#define heapcensus_begin_at(site) HEAPCENSUS_SKIP_(site, 0, 0)
#define heapcensus_end(span) HEAPCENSUS_SKIP_(span, 0, 0)
#define heapcensus_task_create(category, name) HEAPCENSUS_SKIP_(category, name, 0)
#define heapcensus_task_create_at(site) HEAPCENSUS_SKIP_(site, 0, 0)
#define heapcensus_task_run(task) HEAPCENSUS_SKIP_(task, 0, 0)
#define heapcensus_task_pause(task, child) HEAPCENSUS_SKIP_(task, child, 0)
#define heapcensus_task_finish(task) HEAPCENSUS_SKIP_(task, 0, 0)
#define heapcensus_count(span, amount) HEAPCENSUS_SKIP_(span, amount, 0)
#define heapcensus_note(span, key, value) HEAPCENSUS_SKIP_(span, key, value)
#define heapcensus_switch(category, name, on) HEAPCENSUS_SKIP_(category, name, on)
#define heapcensus_trace(folder) HEAPCENSUS_SKIP_(folder, 0, 0)
#define heapcensus_flush() heapcensus_nothing_(0)
#define HEAPCENSUS_NAMED_SCOPE(span, ...) __attribute__((unused)) const heapcensus_span span = 0
#define HEAPCENSUS_TASK(task, ...) ((void)((task) = 0))

#endif

/* HEAPCENSUS_SCOPE(category, name, options...): a span from here to the end of the scope. */
#define HEAPCENSUS_SCOPE(...) HEAPCENSUS_NUMBERED_(__COUNTER__, __VA_ARGS__)
#define HEAPCENSUS_NUMBERED_(number, ...) HEAPCENSUS_PASTED_(number, __VA_ARGS__)
#define HEAPCENSUS_PASTED_(number, ...) HEAPCENSUS_NAMED_SCOPE(heapcensus_scope_##number, __VA_ARGS__)
/* clang-format on */

#ifdef __cplusplus
}
#endif

#endif

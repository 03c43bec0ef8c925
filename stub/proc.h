/* Reading /proc and files like its, without stdio. A thread's id will do for a process's. */
#pragma once

#include "stub/common.h"

enum {
	PROC_NAME_SIZE = 64,
	PROC_TEXT_SIZE = 8192, /* enough for meminfo, and for status without its groups */

	/* Fields of /proc/PID/stat, as proc(5) numbers them. */
	PROC_STAT_PARENT = 4,
	PROC_STAT_FLAGS = 9,
	PROC_STAT_MINOR_FAULTS = 10,
	PROC_STAT_START_TIME = 22,
	PROC_STAT_START_STACK = 28,
	PROC_STAT_EXIT_SIGNAL = 38,
	PROC_STAT_EXIT_CODE = 52,
};

int proc_open(pid_t pid, const char *name, int flags);

/* These end the text with a NUL, and return its length or -1. What does not fit is cut off. */
ssize_t proc_read(pid_t pid, const char *name, char *text, size_t size);
ssize_t proc_read_path(const char *path, char *text, size_t size);

/*
 * All of the thread's status but for its groups, of which there may be 65,536. On failure the text
 * is empty, so a field that is missing after a success is one that this kernel does not have.
 */
bool proc_read_status(pid_t tid, char status[PROC_TEXT_SIZE]);

/* What follows `name` and blanks on the line that starts with it, or NULL. */
const char *proc_field(const char *text, const char *name);
/* The decimal number there, or 0. */
uint64_t proc_number(const char *text, const char *name);
/* The number that a file holds; `otherwise` if there is no such file or it holds a word. */
uint64_t proc_path_number(const char *path, uint64_t otherwise);

uint64_t proc_stat_field(pid_t pid, int field);
/* The letter that ps shows, 0 if there is no such thread, or '?' if that is unknown. */
char proc_state(pid_t tid);
bool proc_is_dead(pid_t tid);
/* Who traces that thread, or 0. */
pid_t proc_tracer(pid_t tid);
/* Returns `name`, which is empty if there is no such thread. */
char *proc_name(pid_t tid, char name[PROC_NAME_SIZE]);
/* Whether these two links of /proc lead to the same thing, such as a namespace. */
bool proc_same_link(pid_t one, const char *one_name, pid_t other, const char *other_name);

/* The process itself or, once its first thread has ended, another thread. 0 if none lives. */
pid_t proc_live_thread(pid_t pid);

struct proc_sizes {
	uint64_t mapped, resident;
};
struct proc_sizes proc_sizes(pid_t pid);

MUST_CHECK bool proc_read_memory(int memory, target_addr address, void *into, size_t size);

/* The numbered entries of a folder. */
struct proc_ids {
	int fd;
	bool failed; /* the list is not complete, and errno says why */
	size_t at, size;
	char entries[8192] __attribute__((aligned(8)));
};
/* The threads of that process or, for 0, all processes. */
void proc_ids_open(struct proc_ids *ids, pid_t pid);
/* 0 after the last. */
pid_t proc_ids_next(struct proc_ids *ids);
void proc_ids_close(struct proc_ids *ids);
#define PROC_IDS(name, pid)                                                                        \
	__attribute__((cleanup(proc_ids_close))) struct proc_ids name;                             \
	proc_ids_open(&(name), pid)

/* A file of any length, line by line. Lines too long for the buffer are left out. */
struct proc_lines {
	int fd;
	bool failed, has_left_out;
	size_t at, size;
	char text[16384];
};
/* Takes the descriptor, which may be -1. */
void proc_lines_open(struct proc_lines *lines, int fd);
/* NULL after the last. */
char *proc_lines_next(struct proc_lines *lines);
void proc_lines_close(struct proc_lines *lines);
#define PROC_LINES(name, fd)                                                                       \
	__attribute__((cleanup(proc_lines_close))) struct proc_lines name;                         \
	proc_lines_open(&(name), fd)

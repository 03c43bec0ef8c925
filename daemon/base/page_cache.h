/*
 * Keeps the spill files' share of the page cache within the room that is left. Otherwise they would
 * fill the target's cgroup up to its limit, and the target would have to wait for our pages to be
 * written out whenever it wanted one of its own.
 *
 * While there is less room than twice the files' size, a thread watches how much we read and dirty.
 * Before that becomes too much, it takes all access to the mappings away, so that a thread which
 * touches them waits in a SIGSEGV handler. It then writes the dirty pages out, and drops those that
 * were not used since the last time. So the mappings must not be passed to a system call, and
 * threads that use them must not block SIGSEGV or SIGBUS.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A file that is mapped whole and shared. */
struct cached_file {
	int fd;
	uint8_t *bytes;
	size_t size;
	struct cached_file *next;
};

/*
 * Once, before the first file. If a page cannot be read or stored, `failure` goes to standard error
 * and the daemon ends. The function is called once, if the files are read back many times over.
 */
void page_cache_prepare(const char *failure, void (*tell_of_thrashing)(void));

void page_cache_watch(struct cached_file *file);
void page_cache_forget(struct cached_file *file);

/* Says how much disk the files take together, or are about to. */
void page_cache_expect(uint64_t bytes);

/* Whether files of that size could stay in the cache, so that the disk's speed hardly matters. */
bool page_cache_has_room_for(uint64_t bytes);

/* Before a write that does not go through a mapping: waits until there is room for it. */
void page_cache_make_room(void);

/* For busy threads, between tasks: does that if the watching thread is late, as under load. */
void page_cache_attend(void);

/* How many bytes of any mapping are in memory. */
uint64_t page_cache_resident(const void *bytes, size_t size);

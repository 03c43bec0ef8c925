#include "base/page_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <glib.h>

#include "base/address.h"
#include "base/clock.h"
#include "base/room.h"

enum {
	/*
	 * The kernel slows down every writer in a cgroup, the target too, once 15% of its free and
	 * cached memory is dirty (halfway from vm.dirty_background_ratio to vm.dirty_ratio).
	 */
	DIRTY_SHARE = 10,
	MAX_DIRTY = 128 << 20, /* so that no stub waits long for the disk */

	BUSY_INTERVAL_US = 1000,
	IDLE_INTERVAL_US = 20000,
	ROOM_INTERVAL_NS = 20000000, /* the room costs more to measure than our own traffic */
	IDLE_AFTER_NS = 1000000000,
	THRASHING_READS = 100,
};

static struct {
	pthread_mutex_t lock; /* while it is free, all mappings are accessible */
	struct cached_file *files;
	const char *failure;
	void (*tell_of_thrashing)(void);
	bool is_watching, is_short;
	struct sigaction usual_segv, usual_bus;

	uint64_t expected, most_expected, busy_time;
	uint64_t room, room_time, anonymous; /* measured together */
	atomic_uint_fast64_t next_look;      /* 0 while there is nothing to look at */
	uint64_t last_traffic, dirtied_at_sync, read_when_idle;
	/* As of the last eviction. */
	struct room_traffic traffic;
	uint64_t kept;
} cache = {.lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP};

#define FOR_EACH_FILE(file)                                                                        \
	for (struct cached_file * (file) = cache.files; (file); (file) = (file)->next)

uint64_t page_cache_resident(const void *bytes, size_t size)
{
	unsigned char pages[16384];
	uint64_t count = 0;
	for (size_t done = 0, step; done < size; done += step) {
		step = MIN(size - done, sizeof(pages) * TARGET_PAGE);
		if (mincore((char *)bytes + done, step, pages) != 0)
			return size;
		for (size_t i = 0; i < step / TARGET_PAGE; i++)
			count += pages[i] & 1;
	}
	return count * TARGET_PAGE;
}

G_GNUC_NORETURN static void fail(void)
{
	(void)!write(STDERR_FILENO, cache.failure, strlen(cache.failure));
	_exit(EXIT_FAILURE);
}

/* Returning repeats the access. The lock is safe here, since the access itself raised the signal.
 */
static void handle_fault(int number, siginfo_t *info, void *context G_GNUC_UNUSED)
{
	int saved_errno = errno;
	bool is_ours = false;
	if (info->si_code > 0 && pthread_mutex_lock(&cache.lock) == 0) {
		FOR_EACH_FILE (file)
			is_ours |= (uintptr_t)info->si_addr - (uintptr_t)file->bytes < file->size;
		pthread_mutex_unlock(&cache.lock);
	}
	if (is_ours && number == SIGBUS)
		fail();
	if (!is_ours)
		sigaction(number, number == SIGBUS ? &cache.usual_bus : &cache.usual_segv, NULL);
	if (info->si_code <= 0)
		raise(number);
	errno = saved_errno;
}

static void allow_access(bool is_allowed)
{
	FOR_EACH_FILE (file)
		if (mprotect(file->bytes, file->size,
			     is_allowed ? PROT_READ | PROT_WRITE : PROT_NONE) != 0)
			fail();
}

/* A page that could not be written would later read as something else. */
static void write_out(void)
{
	FOR_EACH_FILE (file)
		sync_file_range(file->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	/* On overlayfs only this has an effect. */
	FOR_EACH_FILE (file)
		if (fdatasync(file->fd) != 0)
			fail();
}

/*
 * The kernel drops no page that is mapped. So unmapping all that stay makes each later access mark
 * its page as used, for the next time. Returns how many bytes stay.
 */
static uint64_t drop_unused(void)
{
	uint64_t kept = 0;
	FOR_EACH_FILE (file) {
		posix_fadvise(file->fd, 0, 0, POSIX_FADV_DONTNEED);
		kept += page_cache_resident(file->bytes, file->size);
		madvise(file->bytes, file->size, MADV_DONTNEED);
	}
	return kept;
}

static uint64_t growth_of(uint64_t now, uint64_t before)
{
	return now - MIN(now, before);
}

/* Holes that are read cause no traffic, but show as mapped pages. */
static uint64_t estimate_growth(struct room_traffic now)
{
	return MAX(growth_of(now.read + now.dirtied, cache.traffic.read + cache.traffic.dirtied),
		   growth_of(now.resident_files, cache.traffic.resident_files + cache.kept));
}

static bool is_ample(uint64_t bytes)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	if (!cache.room || now - cache.room_time > ROOM_INTERVAL_NS) {
		cache.anonymous = room_measure_traffic().anonymous;
		cache.room = room_for_cache();
		cache.room_time = now;
	}
	return bytes <= cache.room / 2;
}

/* Huge pages are faster, but each miss would fill a small cache with megabytes. */
static void choose_page_size(const struct cached_file *file)
{
	madvise(file->bytes, file->size, cache.is_short ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
}

static void keep_within_room(void)
{
	cache.next_look = 0;
	if (cache.is_short == is_ample(cache.expected)) {
		cache.is_short = !cache.is_short;
		FOR_EACH_FILE (file)
			choose_page_size(file);
	}
	if (!cache.is_short)
		return;
	cache.next_look = clock_ns(CLOCK_MONOTONIC) + BUSY_INTERVAL_US * NS_PER_US;
	struct room_traffic now = room_measure_traffic();
	uint64_t room = growth_of(cache.room, growth_of(now.anonymous, cache.anonymous));
	if (now.read + now.dirtied != cache.last_traffic)
		cache.busy_time = clock_ns(CLOCK_MONOTONIC);
	cache.last_traffic = now.read + now.dirtied;
	/* Using up all that is free each time would leave the next turn too short to mark much. */
	bool is_full = estimate_growth(now) >= growth_of(room, cache.kept) / 4 * 3;
	if (!is_full &&
	    now.dirtied - cache.dirtied_at_sync < MIN(cache.room / DIRTY_SHARE, MAX_DIRTY))
		return;
	allow_access(false);
	write_out();
	if (is_full) {
		cache.kept = drop_unused();
		if (cache.kept > room / 8 * 7)
			cache.kept = drop_unused();
	}
	now = room_measure_traffic();
	cache.dirtied_at_sync = now.dirtied;
	if (is_full)
		cache.traffic = now;
	allow_access(true);
}

static void *watch(void *unused)
{
	sigset_t all;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, NULL);
	pthread_mutex_lock(&cache.lock);
	while (cache.files) {
		keep_within_room();
		bool is_busy = clock_ns(CLOCK_MONOTONIC) - cache.busy_time < IDLE_AFTER_NS;
		if (!is_busy)
			cache.read_when_idle = cache.traffic.read;
		bool thrashes = cache.traffic.read - cache.read_when_idle >
				THRASHING_READS * cache.most_expected;
		pthread_mutex_unlock(&cache.lock);
		if (thrashes && cache.tell_of_thrashing)
			g_steal_pointer (&cache.tell_of_thrashing)();
		g_usleep(is_busy ? BUSY_INTERVAL_US : IDLE_INTERVAL_US);
		pthread_mutex_lock(&cache.lock);
	}
	cache.is_watching = false;
	pthread_mutex_unlock(&cache.lock);
	return unused;
}

void page_cache_prepare(const char *failure, void (*tell_of_thrashing)(void))
{
	cache.failure = failure;
	cache.tell_of_thrashing = tell_of_thrashing;
	struct sigaction action = {.sa_sigaction = handle_fault, .sa_flags = SA_SIGINFO};
	sigaction(SIGSEGV, &action, &cache.usual_segv);
	sigaction(SIGBUS, &action, &cache.usual_bus);
}

void page_cache_watch(struct cached_file *file)
{
	pthread_mutex_lock(&cache.lock);
	choose_page_size(file);
	file->next = cache.files;
	cache.files = file;
	if (!cache.is_watching)
		g_thread_unref(g_thread_new("page cache", watch, NULL));
	cache.is_watching = true;
	pthread_mutex_unlock(&cache.lock);
}

void page_cache_forget(struct cached_file *file)
{
	pthread_mutex_lock(&cache.lock);
	struct cached_file **link = &cache.files;
	while (*link != file)
		link = &(*link)->next;
	*link = file->next;
	pthread_mutex_unlock(&cache.lock);
}

void page_cache_expect(uint64_t bytes)
{
	pthread_mutex_lock(&cache.lock);
	cache.expected = bytes;
	cache.most_expected = MAX(cache.most_expected, bytes);
	pthread_mutex_unlock(&cache.lock);
}

bool page_cache_has_room_for(uint64_t bytes)
{
	pthread_mutex_lock(&cache.lock);
	bool has_room = is_ample(bytes);
	pthread_mutex_unlock(&cache.lock);
	return has_room;
}

void page_cache_make_room(void)
{
	pthread_mutex_lock(&cache.lock);
	keep_within_room();
	pthread_mutex_unlock(&cache.lock);
}

void page_cache_attend(void)
{
	if (cache.next_look &&
	    clock_ns(CLOCK_MONOTONIC) > cache.next_look + BUSY_INTERVAL_US * NS_PER_US)
		page_cache_make_room();
}

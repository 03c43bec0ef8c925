/* Memory of every kind. Each command returns the address; a filled word holds its own address. */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/targets/puppet.h"

enum {
	PAGE = 4096
};

static uintptr_t *last;
static long last_size;

static long fill(uintptr_t *words, long size, uintptr_t salt)
{
	for (long i = 0; i < size / (long)sizeof(*words); i++)
		words[i] = (uintptr_t)&words[i] + salt;
	return (long)words;
}

static void *map(long size, int flags, int fd)
{
	last = mmap(NULL, size, PROT_READ | PROT_WRITE, flags | MAP_NORESERVE, fd, 0);
	last_size = size;
	REQUIRE(last != MAP_FAILED);
	return last;
}

static void *map_private(long size)
{
	return map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

static long fill_advised(long size, int advice)
{
	REQUIRE(madvise(map_private(size), size, advice) == 0);
	return fill(last, size, 0);
}

COMMAND(fill)
{
	last_size = number * MIB;
	last = aligned_alloc(PAGE, last_size);
	return fill(last, last_size, 0);
}

/* Writes to every page of the last mapping. */
COMMAND(refill)
{
	return fill(last, last_size, (uintptr_t)number);
}

COMMAND(count_changed_words)
{
	long count = 0;
	for (long i = 0; i < last_size / (long)sizeof(*last); i++)
		count += last[i] != (uintptr_t)&last[i];
	return count;
}

/* Writes to every page of the last mapping what it holds. */
COMMAND(count_write_faults)
{
	struct rusage before, after;
	REQUIRE(getrusage(RUSAGE_THREAD, &before) == 0);
	for (volatile char *at = (char *)last; at < (char *)last + last_size; at += PAGE)
		*at = *at;
	REQUIRE(getrusage(RUSAGE_THREAD, &after) == 0);
	return after.ru_minflt - before.ru_minflt;
}

/* Takes a fault for each page of a mapping that is gone afterwards. */
COMMAND(write_elsewhere)
{
	uintptr_t *kept = last;
	long kept_size = last_size;
	fill_advised(number * MIB, MADV_NOHUGEPAGE);
	munmap(last, last_size);
	last = kept;
	return last_size = kept_size;
}

COMMAND(free_lazily)
{
	return madvise(last, last_size / 2, MADV_FREE);
}

static int idle_while_parent_lives(void *parent)
{
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == (long)parent)
		syscall(SYS_pause);
	return 0;
}

static long start_idle_child(int flags)
{
	static char stack[16 * PAGE] __attribute__((aligned(16)));
	return clone(idle_while_parent_lives, stack + sizeof(stack), flags, (void *)(long)getpid());
}

/* A child that has our pages, until either writes to them. */
COMMAND(fork_sharer)
{
	return start_idle_child(SIGCHLD);
}

/* A process that has our very memory, also after we exec. */
COMMAND(keep_memory_alive)
{
	return start_idle_child(CLONE_VM | SIGCHLD);
}

COMMAND(fill_break)
{
	last_size = number * MIB;
	char *start = sbrk(last_size + PAGE);
	last = (uintptr_t *)(start + -(uintptr_t)start % PAGE);
	REQUIRE(madvise(last, last_size, MADV_NOHUGEPAGE) == 0);
	return fill(last, last_size, 0);
}

COMMAND(fill_small_pages)
{
	return fill_advised(number * MIB, MADV_NOHUGEPAGE);
}

COMMAND(fill_unforked)
{
	return fill_advised(number * MIB, MADV_DONTFORK);
}

COMMAND(fill_wiped)
{
	return fill_advised(number * MIB, MADV_WIPEONFORK);
}

COMMAND(fill_shared)
{
	return fill(map(number * MIB, MAP_SHARED | MAP_ANONYMOUS, -1), number * MIB, 0);
}

COMMAND(seal)
{
	return mprotect(last, last_size, PROT_READ);
}

/* Only the page in the middle is touched. */
COMMAND(reserve)
{
	char *start = map_private(number * MIB);
	return fill((uintptr_t *)(start + number * MIB / 2), PAGE, 0);
}

COMMAND(reserve_shared)
{
	char *start = map(number * MIB, MAP_SHARED | MAP_ANONYMOUS, -1);
	return fill((uintptr_t *)(start + number * MIB / 2), PAGE, 0);
}

/* Reading maps the kernel's one page of zeros. Only the first page is written. */
COMMAND(read_zeros)
{
	volatile char *bytes = map_private(number * MIB);
	for (long at = 0; at < number * MIB; at += PAGE)
		(void)bytes[at];
	return fill(last, PAGE, 0);
}

/* A private mapping, untouched, that is two pages longer than its file. */
COMMAND(map_file)
{
	int fd = open(text, O_RDONLY);
	REQUIRE(fd >= 0);
	map(lseek(fd, 0, SEEK_END) + 2L * PAGE, MAP_PRIVATE, fd);
	close(fd);
	return (long)last;
}

/* A fork would wait until someone reads its event, and nobody does. -1 without the right to it. */
COMMAND(userfault)
{
	int fd = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
	struct uffdio_api api = {.api = UFFD_API, .features = UFFD_FEATURE_EVENT_FORK};
	struct uffdio_register range = {
		{(uintptr_t)map_private(MIB), MIB}, UFFDIO_REGISTER_MODE_MISSING, 0};
	return ioctl(fd, UFFDIO_API, &api) < 0 ? -1 : ioctl(fd, UFFDIO_REGISTER, &range);
}

/* Relocated, and then made read-only. */
COMMAND(relro)
{
	static const void *const itself = &itself;
	return (long)&itself;
}

/* It changes if any thread calls malloc, since that thread's first call makes it an arena. */
COMMAND(heap_signature)
{
	struct mallinfo2 info = mallinfo2();
	return (long)(info.arena + info.uordblks + info.hblkhd);
}

enum {
	CHURN_PLACES = 6,
	CHURN_SPACING = 160 << 20, /* so that the daemon's windows join and part */
	CHURN_PAGES = 700,         /* at each place */
};

static char *random_pages(char *arena, long *size)
{
	long first = random() % CHURN_PAGES;
	*size = (1 + random() % (CHURN_PAGES - first)) * PAGE;
	return arena + random() % CHURN_PLACES * CHURN_SPACING + first * PAGE;
}

static void *close_off(void *start, long size)
{
	void *at =
		mmap(start, size, PROT_NONE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (start ? MAP_FIXED : 0), -1, 0);
	REQUIRE(at != MAP_FAILED);
	return at;
}

static void change_at_random(char *arena)
{
	long size, other_size;
	char *pages = random_pages(arena, &size), *other = random_pages(arena, &other_size);
	switch (random() % 8) {
	case 0:
		close_off(pages, size);
		break;
	case 1:
		close_off(pages - (pages - arena) % CHURN_SPACING, (long)CHURN_PAGES * PAGE);
		break;
	case 2:
		madvise(pages, size, MADV_DONTNEED);
		break;
	case 3:
		if (mremap(pages, size, other_size, MREMAP_MAYMOVE | MREMAP_FIXED, other) ==
		    MAP_FAILED)
			close_off(other, other_size);
		else
			close_off(pages, size);
		break;
	default:
		REQUIRE(mprotect(pages, size, PROT_READ | PROT_WRITE) == 0);
		for (long at = 0, step = random() % 2 * (random() % 40) + 1; at < size;
		     at += step * PAGE)
			pages[at + random() % PAGE] = (char)random();
	}
}

/* In an arena of 1 GiB, mappings appear, grow, shrink, move, vanish and are written to. */
COMMAND(churn)
{
	static char *arena;
	arena = arena ?: close_off(NULL, 1024 * MIB);
	srandom(number);
	for (int i = 0; i < 5; i++)
		change_at_random(arena);
	return (long)arena;
}

/* Changes one page in that many of the last mapping. */
COMMAND(touch_every)
{
	for (long at = 0; at < last_size; at += number * PAGE)
		((char *)last)[at]++;
	return (long)last;
}

/* Leaves only half 0 or 1 of 40 MiB with pages. After 2 or 3, the other half is no mapping. */
COMMAND(fill_half)
{
	const long half = 20 * MIB;
	static char *arena;
	arena = close_off(arena, 2 * half);
	char *pages = arena + number % 2 * half;
	REQUIRE(mprotect(number < 2 ? arena : pages, number < 2 ? 2 * half : half,
			 PROT_READ | PROT_WRITE) == 0);
	return fill((uintptr_t *)pages, half, 0);
}

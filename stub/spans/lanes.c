#include "stub/spans/lanes.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "stub/inside/bell.h"
#include "stub/inside/own_memory.h"

enum {
	/* Chunk k has 2^k lanes, so that few threads take little, and many take few mappings. */
	CHUNKS = LANE_NUMBER_BITS,
	/* From here on, a lane that is not yet read is shared rather than a new one made. */
	PLENTY_OF_LANES = 127,
	/* glibc allocates for the values of later keys. */
	KEYS_WITHOUT_MALLOC = 32,
};

__thread struct lane *lanes_own __attribute__((tls_model("initial-exec")));
_Atomic uint64_t lanes_untimed, lanes_errors;

static struct lane *_Atomic chunks[CHUNKS];
static pthread_key_t exit_key;
static bool has_exit_key;

static unsigned chunk_of(uint32_t number)
{
	return 31 - (unsigned)__builtin_clz(number + 1);
}

static size_t chunk_size(unsigned chunk)
{
	return page_ceiling(sizeof(struct lane) << chunk);
}

struct lane *lanes_at(uint32_t number)
{
	unsigned chunk = chunk_of(number);
	struct lane *lanes = chunk < CHUNKS ? chunks[chunk] : NULL;
	return lanes ? &lanes[number + 1 - (1U << chunk)] : NULL;
}

static bool map_chunk(unsigned chunk)
{
	if (chunk >= CHUNKS)
		return false;
	size_t size = chunk_size(chunk);
	struct lane *lanes = mmap(NULL, size, PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (lanes == MAP_FAILED)
		return false;
	madvise(lanes, size, MADV_NOHUGEPAGE);
	if (own_memory_add(lanes, size) &&
	    atomic_compare_exchange_strong(&chunks[chunk], &(struct lane *){NULL}, lanes)) {
		bell_ring();
		return true;
	}
	own_memory_remove(lanes);
	munmap(lanes, size);
	return chunks[chunk];
}

static bool take(uint32_t number, enum lane_state state)
{
	struct lane *lane = lanes_at(number);
	if (lane->state != state ||
	    !atomic_compare_exchange_strong(&lane->state, &state, LANE_CHANGING_HANDS))
		return false;
	lane->number = number;
	lane->depth = 0;
	lane->tid = state == LANE_FREE ? (unsigned)gettid() : 0;
	if (state == LANE_FREE)
		prctl(PR_GET_NAME, lane->name);
	lane->state = LANE_IN_USE;
	lanes_own = lane;
	if (has_exit_key)
		pthread_setspecific(exit_key, lane);
	return true;
}

static bool take_any(uint32_t limit, enum lane_state state)
{
	for (uint32_t number = 0; number < limit; number++)
		if (take(number, state))
			return true;
	return false;
}

struct lane *lanes_claim(void)
{
	int saved = errno;
	for (uint32_t number = 0;; number++) {
		if (!lanes_at(number) &&
		    ((number >= PLENTY_OF_LANES && has_exit_key && take_any(number, LANE_ENDED)) ||
		     !map_chunk(chunk_of(number))))
			break;
		if (take(number, LANE_FREE))
			break;
	}
	errno = saved;
	return lanes_own;
}

uint32_t lanes_copy_frames(const struct lane *lane, struct lane_frame copies[LANE_MAX_DEPTH])
{
	const volatile struct lane *changing = lane;
	uint32_t count = 0;
	for (; count < LANE_MAX_DEPTH && count < changing->depth; count++) {
		const volatile struct lane_frame *frame = &changing->frames[count];
		uint64_t begin_ns = frame->begin_ns;
		atomic_signal_fence(memory_order_seq_cst);
		copies[count] = *frame;
		atomic_signal_fence(memory_order_seq_cst);
		if (!begin_ns || begin_ns != frame->begin_ns)
			break;
	}
	return count;
}

bool lanes_is_orphan(const struct lane *lane)
{
	return !has_exit_key && tgkill(getpid(), (pid_t)lane->tid, 0) < 0 && errno == ESRCH;
}

static void give_up(void *data)
{
	struct lane *lane = data;
	lanes_own = NULL;
	lanes_untimed += lane->depth;
	lane->is_busy = false;
	lane->state = LANE_ENDED;
}

/* What was recorded is the parent's to report. Only the spans that we are inside go on. */
static void forget_parent(void)
{
	static char kept[offsetof(struct lane, read)];
	struct lane *lane = lanes_own;
	int saved = errno;
	if (lane)
		memcpy(kept, lane, sizeof(kept));
	for (unsigned chunk = 0; chunk < CHUNKS && chunks[chunk]; chunk++)
		madvise(chunks[chunk], chunk_size(chunk), MADV_DONTNEED);
	if (lane) {
		memcpy((void *)lane, kept, sizeof(kept));
		lane->tid = (unsigned)gettid();
		lane->written = lane->dropped = 0;
	}
	lanes_untimed = lanes_errors = 0;
	errno = saved;
}

__attribute__((constructor(101))) static void watch_threads(void)
{
	has_exit_key =
		pthread_key_create(&exit_key, give_up) == 0 && exit_key < KEYS_WITHOUT_MALLOC;
	pthread_atfork(NULL, NULL, forget_parent);
}

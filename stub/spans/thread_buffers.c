#include "stub/spans/thread_buffers.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "stub/inside/bell.h"
#include "stub/inside/own_memory.h"

enum {
	/* Chunk k has 2^k buffers, so that few threads take little, and many take few mappings. */
	CHUNKS = BUFFER_NUMBER_BITS,
	/* From here on, a buffer that is not yet read is shared rather than a new one made. */
	PLENTY_OF_BUFFERS = 127,
	/* glibc allocates for the values of later keys. */
	KEYS_WITHOUT_MALLOC = 32,
};

__thread struct thread_buffer *thread_buffers_own __attribute__((tls_model("initial-exec")));
_Atomic uint64_t thread_buffers_untimed, thread_buffers_errors;

static struct thread_buffer *_Atomic chunks[CHUNKS];
static pthread_key_t exit_key;
static bool has_exit_key;

static unsigned chunk_of(uint32_t number)
{
	return 31 - (unsigned)__builtin_clz(number + 1);
}

static size_t chunk_size(unsigned chunk)
{
	return page_ceiling(sizeof(struct thread_buffer) << chunk);
}

struct thread_buffer *thread_buffers_at(uint32_t number)
{
	unsigned chunk = chunk_of(number);
	struct thread_buffer *buffers = chunk < CHUNKS ? chunks[chunk] : NULL;
	return buffers ? &buffers[number + 1 - (1U << chunk)] : NULL;
}

static bool map_chunk(unsigned chunk)
{
	if (chunk >= CHUNKS)
		return false;
	size_t size = chunk_size(chunk);
	struct thread_buffer *buffers = mmap(NULL, size, PROT_READ | PROT_WRITE,
					     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (buffers == MAP_FAILED)
		return false;
	madvise(buffers, size, MADV_NOHUGEPAGE);
	if (own_memory_add(buffers, size) &&
	    atomic_compare_exchange_strong(&chunks[chunk], &(struct thread_buffer *){NULL},
					   buffers)) {
		bell_ring();
		return true;
	}
	own_memory_remove(buffers);
	munmap(buffers, size);
	return chunks[chunk];
}

static bool take(uint32_t number, enum thread_buffer_state state)
{
	struct thread_buffer *buffer = thread_buffers_at(number);
	if (buffer->state != state ||
	    !atomic_compare_exchange_strong(&buffer->state, &state, BUFFER_CHANGING_HANDS))
		return false;
	buffer->number = number;
	buffer->depth = 0;
	buffer->tid = state == BUFFER_FREE ? (unsigned)gettid() : 0;
	if (state == BUFFER_FREE)
		prctl(PR_GET_NAME, buffer->name);
	buffer->state = BUFFER_IN_USE;
	thread_buffers_own = buffer;
	if (has_exit_key)
		pthread_setspecific(exit_key, buffer);
	return true;
}

static bool take_any(uint32_t limit, enum thread_buffer_state state)
{
	for (uint32_t number = 0; number < limit; number++)
		if (take(number, state))
			return true;
	return false;
}

struct thread_buffer *thread_buffers_claim(void)
{
	int saved = errno;
	for (uint32_t number = 0;; number++) {
		if (!thread_buffers_at(number) && ((number >= PLENTY_OF_BUFFERS && has_exit_key &&
						    take_any(number, BUFFER_ENDED)) ||
						   !map_chunk(chunk_of(number))))
			break;
		if (take(number, BUFFER_FREE))
			break;
	}
	errno = saved;
	return thread_buffers_own;
}

uint32_t thread_buffers_copy_frames(const struct thread_buffer *buffer,
				    struct thread_buffer_frame copies[BUFFER_MAX_DEPTH])
{
	const volatile struct thread_buffer *changing = buffer;
	uint32_t count = 0;
	for (; count < BUFFER_MAX_DEPTH && count < changing->depth; count++) {
		const volatile struct thread_buffer_frame *frame = &changing->frames[count];
		uint64_t begin_ns = frame->begin_ns;
		atomic_signal_fence(memory_order_seq_cst);
		copies[count] = *frame;
		atomic_signal_fence(memory_order_seq_cst);
		if (!begin_ns || begin_ns != frame->begin_ns)
			break;
	}
	return count;
}

bool thread_buffers_is_orphan(const struct thread_buffer *buffer)
{
	return !has_exit_key && tgkill(getpid(), (pid_t)buffer->tid, 0) < 0 && errno == ESRCH;
}

static void give_up(void *data)
{
	struct thread_buffer *buffer = data;
	thread_buffers_own = NULL;
	thread_buffers_untimed += buffer->depth;
	buffer->is_busy = false;
	buffer->state = BUFFER_ENDED;
}

/* What was recorded is the parent's to report. Only the spans that we are inside go on. */
static void forget_parent(void)
{
	static char kept[offsetof(struct thread_buffer, read)];
	struct thread_buffer *buffer = thread_buffers_own;
	int saved = errno;
	if (buffer)
		memcpy(kept, buffer, sizeof(kept));
	for (unsigned chunk = 0; chunk < CHUNKS && chunks[chunk]; chunk++)
		madvise(chunks[chunk], chunk_size(chunk), MADV_DONTNEED);
	if (buffer) {
		memcpy((void *)buffer, kept, sizeof(kept));
		buffer->tid = (unsigned)gettid();
		buffer->written = buffer->dropped = 0;
	}
	thread_buffers_untimed = thread_buffers_errors = 0;
	errno = saved;
}

__attribute__((constructor(101))) static void watch_threads(void)
{
	has_exit_key =
		pthread_key_create(&exit_key, give_up) == 0 && exit_key < KEYS_WITHOUT_MALLOC;
	pthread_atfork(NULL, NULL, forget_parent);
}

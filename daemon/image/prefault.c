#include "image/prefault.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "base/big_array.h"

struct prefault {
	GThread *thread;
	GArray *pieces;
	atomic_bool stopping;
};

static void *fault_in(void *data)
{
	struct prefault *prefault = data;
	for (guint i = prefault->pieces->len; i-- > 0;) {
		struct iovec piece = g_array_index(prefault->pieces, struct iovec, i);
		for (size_t end = piece.iov_len; end; end -= HUGE_PAGE)
			/* Before Linux 5.14 this fails, and the writer faults them in. */
			if (prefault->stopping || madvise((char *)piece.iov_base + end - HUGE_PAGE,
							  HUGE_PAGE, MADV_POPULATE_WRITE) != 0)
				return NULL;
	}
	return NULL;
}

struct prefault *prefault_start(GArray *pieces)
{
	struct prefault *prefault = g_new0(struct prefault, 1);
	prefault->pieces = pieces;
	if (pieces->len)
		prefault->thread = g_thread_try_new("prefault", fault_in, prefault, NULL);
	return prefault;
}

void prefault_stop(struct prefault *prefault)
{
	prefault->stopping = true;
	if (prefault->thread)
		g_thread_join(prefault->thread);
	g_array_unref(prefault->pieces);
	g_free(prefault);
}

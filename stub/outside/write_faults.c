/*
 * No call takes another process's write faults as such. But process_vm_writev() takes those of its
 * destination before it looks at its source (process_vm_rw_single_vec() in mm/process_vm_access.c),
 * and with a source that cannot be read it then fails, having written nothing.
 */
#include <errno.h>
#include <sys/uio.h>

#include "stub/side.h"

static bool fail_to_write(pid_t tid, struct range pages)
{
	struct iovec unreadable = {NULL, 1}, destination = {(void *)pages.start, range_size(pages)};
	return process_vm_writev(tid, &unreadable, 1, &destination, 1, 0) < 0 && errno == EFAULT;
}

/* Old kernels filled with zeros what they could not copy, so this one is tried on our own byte. */
static bool failure_writes_nothing(void)
{
	volatile uint8_t byte = UINT8_MAX;
	return fail_to_write(getpid(), (struct range){(uintptr_t)&byte, (uintptr_t)(&byte + 1)}) &&
	       byte == UINT8_MAX;
}

bool side_unprotect(pid_t tid, struct range pages)
{
	return failure_writes_nothing() && fail_to_write(tid, pages);
}

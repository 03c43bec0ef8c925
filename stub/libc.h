/* What the stub uses of glibc that musl lacks, so that the library builds against either. */
#pragma once

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __GLIBC__
#define HAS_GLIBC(major, minor) __GLIBC_PREREQ(major, minor)
#else
#define HAS_GLIBC(major, minor) 0

#define TEMP_FAILURE_RETRY(call)                                                                   \
	({                                                                                         \
		long result_;                                                                      \
		while ((result_ = (long)(call)) == -1 && errno == EINTR)                           \
			;                                                                          \
		result_;                                                                           \
	})

#define W_EXITCODE(status, signal) ((status) << 8 | (signal))
#define tgkill(pid, tid, signal) syscall(SYS_tgkill, pid, tid, signal)
/* musl's takes no lock, and allocates nothing. */
#define strerrordesc_np strerror

#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif
#endif

#include "stub/inside/bell.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

#include "stub/common.h"

enum {
	BELL_SIGNAL = 32
};

static _Atomic pid_t listener, process;
/* Each ring would be queued, and count against the user's limit of pending signals. */
static atomic_bool is_ringing;

int bell_open(void)
{
	/* glibc's own functions leave this signal out. */
	uint64_t mask = UINT64_C(1) << (BELL_SIGNAL - 1);
	syscall(SYS_rt_sigprocmask, SIG_BLOCK, &mask, NULL, sizeof(mask));
	is_ringing = false;
	process = getpid();
	listener = gettid();
	return (int)syscall(SYS_signalfd4, -1, &mask, sizeof(mask), SFD_NONBLOCK | SFD_CLOEXEC);
}

void bell_silence(int bell)
{
	for (struct signalfd_siginfo info; read(bell, &info, sizeof(info)) > 0;)
		;
	is_ringing = false;
}

void bell_close(int bell)
{
	listener = 0;
	descriptor_close(&bell);
}

void bell_ring(void)
{
	pid_t tid = listener;
	/* In a forked child, that id may one day be another thread's. */
	if (tid > 0 && process == getpid() && !atomic_exchange(&is_ringing, true))
		syscall(SYS_tgkill, getpid(), tid, BELL_SIGNAL);
}

/* The copy-on-write child, forked by the helper. It lends its pages on request. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "stub/side.h"
#include "stub/x86_64.h"

enum {
	PIPE_SIZE = 1 << 20,
	STACK_SIZE = 16 << 10,
};

/* Scratch memory is not forked, so all that the child uses is here. */
static int orders[2], answers[2], loans[2];
static pid_t helper;
static char stack[STACK_SIZE] __attribute__((aligned(16)));

static int lend_pages(void *nice)
{
	/* The helper's priority was raised only for the pause. */
	setpriority(PRIO_PROCESS, 0, (int)(intptr_t)nice);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, SIDE_CHILD_NAME);
	struct iovec wanted;
	while (getppid() == helper && read(orders[0], &wanted, sizeof(wanted)) == sizeof(wanted)) {
		ssize_t size = vmsplice(loans[1], &wanted, 1, SPLICE_F_NONBLOCK);
		if (write(answers[1], &size, sizeof(size)) != sizeof(size))
			break;
	}
	return 0;
}

static const char *obstacle_of(int error)
{
	if (error == EAGAIN)
		return SIDE_PROCESS_LIMIT;
	return scratch_format("of an error: %s", failure_describe_errno(error)) ?: "of an error";
}

/* The descriptors are in the helper's own table, and go with it. */
const char *side_prepare_fork(const struct fork_order *order)
{
	(void)order;
	if (pipe2(orders, O_CLOEXEC) < 0 || pipe2(answers, O_CLOEXEC) < 0 ||
	    pipe2(loans, O_CLOEXEC) < 0)
		return obstacle_of(errno);
	helper = getpid();
	return NULL;
}

/* The helper forks, so no thread of the program has to be ready for it. */
void side_await_fork(const struct fork_order *order)
{
	(void)order;
}

const char *side_fork(const struct fork_order *order, struct pause *pause, struct child *child)
{
	(void)order;
	/* Not fork(), which would run the program's handlers. */
	child->pid =
		cpu_fork_onto(stack + sizeof(stack), lend_pages, (void *)(intptr_t)pause->own_nice);
	return child->pid < 0 ? obstacle_of(errno) : NULL;
}

bool side_set_up_child(struct child *child)
{
	/* So that the child's death ends a read. */
	descriptor_close(&answers[1]);
	fcntl(loans[0], F_SETPIPE_SZ, PIPE_SIZE);
	child->pipe = loans[0];
	return true;
}

size_t side_lend(const struct child *child, struct range pages)
{
	struct iovec wanted = {(void *)pages.start, range_size(pages)};
	ssize_t size = 0;
	if (write(orders[1], &wanted, sizeof(wanted)) != sizeof(wanted))
		return 0;
	/* Someone has stopped it. */
	if (poll(&(struct pollfd){answers[0], POLLIN, 0}, 1, CHANNEL_PATIENCE / MILLISECONDS) ==
		    0 &&
	    child->pid > 0)
		kill(child->pid, SIGKILL);
	if (read(answers[0], &size, sizeof(size)) != sizeof(size))
		return 0;
	return (size_t)MAX(size, 0);
}

void side_end_child(const struct fork_order *order, struct child *child)
{
	(void)order;
	if (child->pid > 0 && kill(child->pid, SIGKILL) == 0)
		syscall(SYS_wait4, child->pid, NULL, __WALL, NULL);
}

bool side_unprotect(pid_t tid, struct range pages)
{
	(void)tid;
	return madvise((void *)pages.start, range_size(pages), MADV_POPULATE_WRITE) == 0;
}

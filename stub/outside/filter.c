#include "stub/outside/filter.h"

#include <errno.h>
#include <linux/audit.h>
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "stub/seccomp.h"

void filter_read(pid_t tid, struct filters *filters)
{
	*filters = (struct filters){FILTERS_NONE, {0}};
	if (!seccomp_is_on(tid))
		return;
	long length;
	while ((length = ptrace(PTRACE_SECCOMP_GET_FILTER, tid, filters->programs.count, 0)) > 0) {
		struct sock_filter *code = scratch_alloc((size_t)length * sizeof(*code));
		if (!code ||
		    ptrace(PTRACE_SECCOMP_GET_FILTER, tid, filters->programs.count, code) != length)
			break;
		struct sock_fprog *program = LIST_APPEND(&filters->programs);
		if (!program)
			break;
		*program = (struct sock_fprog){(unsigned short)length, code};
	}
	if (length < 0 && errno == ENOENT && filters->programs.count)
		filters->kind = FILTERS_READ;
	else if (seccomp_is_strict(tid))
		filters->kind = FILTERS_STRICT;
	else
		filters->kind =
			seccomp_is_shared(tid, getpid()) ? FILTERS_AS_OURS : FILTERS_UNKNOWN;
}

struct machine {
	uint32_t a, x, memory[BPF_MEMWORDS];
};

static bool load(struct machine *machine, struct sock_filter step, const struct seccomp_data *data)
{
	uint32_t *into = BPF_CLASS(step.code) == BPF_LD ? &machine->a : &machine->x;
	if (BPF_MODE(step.code) == BPF_ABS && step.k <= sizeof(*data) - sizeof(*into))
		memcpy(into, (const char *)data + step.k, sizeof(*into));
	else if (BPF_MODE(step.code) == BPF_MEM && step.k < BPF_MEMWORDS)
		*into = machine->memory[step.k];
	else if (BPF_MODE(step.code) == BPF_IMM)
		*into = step.k;
	else if (BPF_MODE(step.code) == BPF_LEN)
		*into = sizeof(*data);
	else
		return false;
	return true;
}

static bool calculate(uint32_t *a, int operation, uint32_t operand)
{
	switch (operation) {
	/* clang-format off */
	case BPF_ADD: *a += operand; return true;
	case BPF_SUB: *a -= operand; return true;
	case BPF_MUL: *a *= operand; return true;
	case BPF_DIV: *a /= operand ? operand : 1; return operand != 0;
	case BPF_AND: *a &= operand; return true;
	case BPF_OR: *a |= operand; return true;
	case BPF_XOR: *a ^= operand; return true;
	case BPF_LSH: *a <<= operand % 32; return true;
	case BPF_RSH: *a >>= operand % 32; return true;
	case BPF_NEG: *a = -*a; return true;
	default: return false;
		/* clang-format on */
	}
}

static uint32_t jump_distance(struct sock_filter step, uint32_t a, uint32_t operand)
{
	switch (BPF_OP(step.code)) {
	case BPF_JA:
		return step.k;
	case BPF_JEQ:
		return a == operand ? step.jt : step.jf;
	case BPF_JGT:
		return a > operand ? step.jt : step.jf;
	case BPF_JGE:
		return a >= operand ? step.jt : step.jf;
	case BPF_JSET:
		return a & operand ? step.jt : step.jf;
	default:
		return UINT32_MAX;
	}
}

uint32_t filter_evaluate(const struct sock_fprog *program, const struct seccomp_data *data)
{
	struct machine machine = {0};
	bool understood = true;
	for (uint64_t at = 0; understood && at < program->len; at++) {
		struct sock_filter step = program->filter[at];
		uint32_t operand = BPF_SRC(step.code) == BPF_X ? machine.x : step.k;
		switch (BPF_CLASS(step.code)) {
		case BPF_LD:
		case BPF_LDX:
			understood = load(&machine, step, data);
			break;
		case BPF_ST:
		case BPF_STX:
			machine.memory[step.k % BPF_MEMWORDS] =
				BPF_CLASS(step.code) == BPF_ST ? machine.a : machine.x;
			break;
		case BPF_ALU:
			understood = calculate(&machine.a, BPF_OP(step.code), operand);
			break;
		case BPF_JMP:
			at += jump_distance(step, machine.a, operand);
			break;
		case BPF_RET:
			return BPF_RVAL(step.code) == BPF_A ? machine.a : step.k;
		default:
			if (BPF_MISCOP(step.code) == BPF_TAX)
				machine.x = machine.a;
			else
				machine.a = machine.x;
		}
	}
	return SECCOMP_RET_KILL_PROCESS;
}

/* Makes the same clone in a process of our own, which a filter is welcome to kill. */
static bool we_may_clone(void)
{
	static enum {
		UNTRIED,
		ALLOWED,
		FORBIDDEN
	} answer;
	if (answer != UNTRIED)
		return answer == ALLOWED;
	pid_t prober = fork();
	if (prober == 0) {
		prctl(PR_SET_DUMPABLE, 0);
		pid_t stored;
		long child =
			syscall(SYS_clone, CLONE_FILES | CLONE_PARENT_SETTID, 0, &stored, 0, 0);
		_exit(child < 0 || (child > 0 && syscall(SYS_wait4, child, 0, __WALL, 0) != child));
	}
	int status = -1;
	if (prober > 0)
		waitpid(prober, &status, 0);
	answer = status == 0 ? ALLOWED : FORBIDDEN;
	return answer == ALLOWED;
}

bool filter_allows(const struct filters *filters, struct system_call call, target_addr after)
{
	/* The other calls are made by the child, which would go down with any of ours. */
	if (filters->kind == FILTERS_AS_OURS)
		return we_may_clone();
	struct seccomp_data data = {(int)call.number, AUDIT_ARCH_X86_64, after, {0}};
	memcpy(data.args, call.arguments, sizeof(data.args));
	FOR_EACH (program, &filters->programs) {
		uint32_t action = filter_evaluate(program, &data) & SECCOMP_RET_ACTION_FULL;
		if (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG)
			return false;
	}
	return filters->kind == FILTERS_NONE || filters->kind == FILTERS_READ;
}

/* Our reading of a seccomp filter, against what the kernel does with it. */
#include <errno.h>
#include <linux/audit.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "stub/outside/filter.h"
#include "tests/support/testing.h"

enum {
	RANDOM_STEPS = 14,
	MAX_STEPS = 64,
	/* It ignores its arguments, and nothing else here calls it. */
	PROBE = SYS_getpgrp,
};

#define STEP(code, k) ((struct sock_filter)BPF_STMT(code, k))
#define ARGUMENT_WORD(n) (offsetof(struct seccomp_data, args) + sizeof(uint32_t) * (n))

static struct sock_filter random_step(GRand *random, int steps_left)
{
	static const uint16_t operations[] = {BPF_ADD, BPF_SUB, BPF_MUL, BPF_AND, BPF_OR,
					      BPF_XOR, BPF_LSH, BPF_RSH, BPF_DIV};
	static const uint16_t jumps[] = {BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET};
	static const uint16_t others[] = {BPF_ST,
					  BPF_STX,
					  BPF_LD | BPF_MEM,
					  BPF_LDX | BPF_MEM,
					  BPF_MISC | BPF_TAX,
					  BPF_MISC | BPF_TXA,
					  BPF_ALU | BPF_NEG,
					  BPF_LDX | BPF_IMM,
					  BPF_LD | BPF_W | BPF_LEN};
	uint32_t k = g_rand_int_range(random, 1, 32);
	uint16_t source = g_rand_boolean(random) ? BPF_X : BPF_K;
	switch (g_rand_int_range(random, 0, 5)) {
	case 0:
		return STEP(BPF_LD | BPF_W | BPF_ABS, ARGUMENT_WORD(k % 6));
	case 1:
		return (struct sock_filter)BPF_JUMP(BPF_JMP | jumps[k % 4] | source, k,
						    g_rand_int_range(random, 0, MIN(steps_left, 3)),
						    0);
	case 2:
		return STEP(others[k % G_N_ELEMENTS(others)], 0);
	default: {
		uint16_t operation = operations[g_rand_int(random) % G_N_ELEMENTS(operations)];
		return STEP(BPF_ALU | operation | (operation == BPF_DIV ? BPF_K : source), k);
	}
	}
}

/* It fails the probe with an errno that depends on all of the calculation. */
static unsigned short make_program(GRand *random, struct sock_filter code[MAX_STEPS])
{
	unsigned short count = 0;
	code[count++] = STEP(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
	code[count++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PROBE, 1, 0);
	code[count++] = STEP(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	code[count++] = STEP(BPF_ST, 0);
	for (int left = RANDOM_STEPS; left; left--)
		code[count++] = random_step(random, left);
	code[count++] = STEP(BPF_ALU | BPF_AND | BPF_K, 0x7f);
	code[count++] = STEP(BPF_ALU | BPF_OR | BPF_K, SECCOMP_RET_ERRNO | 0x80);
	code[count++] = STEP(BPF_RET | BPF_A, 0);
	return count;
}

static int ask_kernel(const struct sock_fprog *program, const struct seccomp_data *data)
{
	int status;
	pid_t child = fork();
	if (child == 0) {
		errno = 0;
		if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
		    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program) == 0)
			syscall(PROBE, data->args[0], data->args[1], data->args[2]);
		_exit(errno);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	return WEXITSTATUS(status);
}

TEST(random_programs_give_what_the_kernel_gives)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int round = 0; round < 150; round++) {
		struct sock_filter code[MAX_STEPS];
		struct sock_fprog program = {make_program(random, code), code};
		struct seccomp_data data = {.nr = PROBE, .arch = AUDIT_ARCH_X86_64};
		for (int i = 0; i < 3; i++)
			data.args[i] = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random) % 32;
		assert_int_equal(filter_evaluate(&program, &data),
				 SECCOMP_RET_ERRNO | ask_kernel(&program, &data));
	}
}

TEST(what_cannot_be_followed_counts_as_fatal)
{
	struct sock_filter first_steps[] = {STEP(BPF_LD | BPF_W | BPF_ABS, 64),
					    STEP(BPF_JMP | BPF_JA, 1),
					    STEP(BPF_ALU | BPF_DIV | BPF_X, 0)};
	for (size_t i = 0; i < G_N_ELEMENTS(first_steps); i++) {
		struct sock_filter code[] = {first_steps[i],
					     STEP(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
		assert_int_equal(
			filter_evaluate(&(struct sock_fprog){2, code}, &(struct seccomp_data){0}),
			SECCOMP_RET_KILL_PROCESS);
	}
}

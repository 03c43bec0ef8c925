/* The bytes are the assembler's, for the instructions beside them. */
#include "image/prologue.h"
#include "tests/support/testing.h"

#define TRAPS "\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc"
#define HARMLESS_SIZE(code)                                                                        \
	prologue_harmless_size((const uint8_t *)code TRAPS, sizeof(code TRAPS) - 1)

TEST(loads_and_a_new_frame_are_harmless)
{
	assert_int_equal(HARMLESS_SIZE("\xf3\x0f\x1e\xfa"                     /* endbr64 */
				       "\x48\x85\xff\x0f\x84\x00\x01\x00\x00" /* test, je */
				       "\x41\x54"                             /* push %r12 */
				       "\x48\x83\xec\x18"                     /* sub $24, %rsp */
				       "\x4c\x8d\x7f\xf0"             /* lea -16(%rdi), %r15 */
				       "\x48\x8b\x1d\x01\x02\x03\x00" /* mov N(%rip), %rbx */
				       "\x64\x48\x8b\x04\x25\x28\x00\x00\x00" /* mov %fs:40, %rax */
				       "\x49\x89\xff"),                       /* mov %rdi, %r15 */
			 42);
}

TEST(a_store_a_call_another_branch_or_a_lost_argument_is_not)
{
	assert_int_equal(HARMLESS_SIZE("\x53\x48\x89\x07"), 1);     /* mov %rax, (%rdi) */
	assert_int_equal(HARMLESS_SIZE("\x53\xe8\0\0\0\0"), 1);     /* call */
	assert_int_equal(HARMLESS_SIZE("\xa8\x02\x75\x10"), 2);     /* test $2, %al; jne */
	assert_int_equal(HARMLESS_SIZE("\x53\x48\x8d\x7f\xf0"), 1); /* lea -16(%rdi), %rdi */
	assert_int_equal(HARMLESS_SIZE("\x53\x48\x89\xc7"), 1);     /* mov %rax, %rdi */
	assert_int_equal(HARMLESS_SIZE("\x53\x48\x83\xef\x10"), 1); /* sub $16, %rdi */
}

TEST(nothing_is_read_past_the_end)
{
	assert_int_equal(prologue_harmless_size((const uint8_t *)"\x53\x48", 2), 0);
}

/* Which pages a stub sends, and what it says of them. */
#include <string.h>
#include <sys/syscall.h>

#include "tests/support/talker.h"

enum {
	PAGE = 4096
};

static const Wire__Method methods[] = {METHOD(FORK), METHOD(COPY)};

static void assert_rss_is_the_kernels(const struct picture *picture, pid_t pid)
{
	uint64_t rss = subject_figure(pid, "smaps_rollup", "Rss:") * 1024;
	assert_in_range(picture->start->rss, rss - rss / 100, rss + rss / 100);
}

TEST_BOTH_STUBS(the_image_is_of_the_moment_of_the_pause)
{
	struct subject puppet = puppet_start(kind, NULL);
	long address = subject_ask(puppet, "fill 24");
	struct talker *talker = talker_open(puppet);
	for (size_t i = 0; i < G_N_ELEMENTS(methods); i++) {
		struct picture *picture = talker_begin(talker, talker_usual_capture(methods[i]));
		subject_ask(puppet, "refill 1");
		assert_true(talker_read_on(talker, picture)->is_whole);
		assert_int_equal(picture->start->method, methods[i]);
		talker_assert_filled(picture, address, 24 * MIB);
		subject_ask(puppet, "refill 0");
	}
	subject_finish(puppet);
}

TEST_BOTH_STUBS(a_small_heap_is_copied_and_a_larger_one_forked)
{
	struct subject puppet = puppet_start(kind, NULL);
	struct talker *talker = talker_open(puppet);
	assert_int_equal(talker_capture(talker, METHOD(AUTO))->start->method, METHOD(COPY));
	subject_ask(puppet, "fill 4");
	const Wire__CaptureStart *start = talker_capture(talker, METHOD(AUTO))->start;
	assert_int_equal(start->method, METHOD(FORK));
	assert_int_equal(start->n_advice, 0);
}

TEST_BOTH_STUBS(memory_that_a_fork_loses_or_shares_is_captured)
{
	struct subject puppet = puppet_start(kind, NULL);
	struct talker *talker = talker_open(puppet);
	long unforked = subject_ask(puppet, "fill_unforked 2");
	long wiped = subject_ask(puppet, "fill_wiped 2");
	subject_ask(puppet, "fill 16");
	long shared = subject_ask(puppet, "fill_shared 1");
	struct picture *picture = talker_begin(talker, talker_usual_capture(METHOD(FORK)));
	subject_ask(puppet, "refill 1");
	assert_true(talker_read_on(talker, picture)->is_whole);
	assert_int_equal(picture->start->method, METHOD(FORK));
	talker_assert_filled(picture, unforked, 2 * MIB);
	talker_assert_filled(picture, wiped, 2 * MIB);
	talker_assert_filled(picture, shared, MIB);
	shared = subject_ask(puppet, "fill_shared 8");
	talker_assert_filled(talker_capture(talker, METHOD(FORK)), shared, 8 * MIB);
	subject_finish(puppet);
}

static void check_untouched_memory(struct subject puppet, struct talker *talker, long reserved_mib)
{
	subject_ask(puppet, "fill 32");
	long middle = subject_ask(puppet, testing_format("reserve %ld", reserved_mib));
	long shared = subject_ask(puppet, "reserve_shared 1024");
	long zeros = subject_ask(puppet, "read_zeros 16");
	talker_capture(talker, METHOD(FORK));
	uint64_t tables = subject_figure(puppet.pid, "status", "VmPTE:");
	for (size_t way = 0; way < G_N_ELEMENTS(methods); way++) {
		struct picture *picture = talker_capture(talker, methods[way]);
		talker_assert_filled(picture, middle, PAGE);
		talker_assert_filled(picture, shared, PAGE);
		talker_assert_filled(picture, zeros, PAGE);
		assert_in_range(picture->bytes, 32 * MIB, 33 * MIB);
		talker_settle(talker);
		assert_rss_is_the_kernels(picture, puppet.pid);
	}
	assert_in_range(subject_figure(puppet.pid, "status", "VmPTE:"), 0, tables + 64);
	subject_finish(puppet);
}

TEST_BOTH_STUBS(untouched_memory_is_not_read_even_a_terabyte)
{
	struct subject puppet = puppet_start(kind, NULL);
	check_untouched_memory(puppet, talker_open(puppet), 1L << 20);
}

static struct talker *open_lacking(struct subject puppet, long call)
{
	return talker_open_command(
		ARGS(testing_built("tests/targets/puppet"), testing_format("lack %ld", call), "--",
		     testing_built("heapcensus-stub"), puppet.process->pid_text));
}

TEST(a_kernel_without_pagemap_scan_gives_the_same_pages)
{
	struct subject puppet = puppet_start(OUTSIDE, NULL);
	check_untouched_memory(puppet, open_lacking(puppet, SYS_ioctl), 4096);
}

TEST(pages_are_sent_without_splice_too)
{
	struct subject puppet = puppet_start(OUTSIDE, NULL);
	long address = subject_ask(puppet, "fill 8");
	struct talker *talker = open_lacking(puppet, SYS_splice);
	for (size_t way = 0; way < G_N_ELEMENTS(methods); way++)
		talker_assert_filled(talker_capture(talker, methods[way]), address, 8 * MIB);
}

TEST_BOTH_STUBS(changed_pages_of_read_only_mappings_are_sent)
{
	struct subject puppet = puppet_start(kind, NULL);
	long relro = subject_ask(puppet, "relro"), sealed = subject_ask(puppet, "fill 1");
	subject_ask(puppet, "seal");
	struct talker *talker = talker_open(puppet);
	for (size_t way = 0; way < G_N_ELEMENTS(methods); way++) {
		struct picture *picture = talker_capture(talker, methods[way]);
		assert_false(talker_mapping(picture, relro)->writable);
		assert_int_equal(talker_mapping(picture, relro)->contents,
				 WIRE__MAPPING__CONTENTS__CHANGES_SENT);
		assert_true(g_hash_table_contains(picture->first_words, (void *)(relro & -PAGE)));
		talker_assert_filled(picture, sealed, MIB);
	}
}

TEST_BOTH_STUBS(a_writable_file_is_sent_whole_but_not_as_resident)
{
	const char *path = testing_scratch("data");
	g_autofree char *text = g_strnfill(MIB, 'x');
	assert_true(g_file_set_contents(path, text, MIB, NULL));
	for (size_t i = 0; i < G_N_ELEMENTS(methods); i++) {
		struct subject puppet = puppet_start(kind, NULL);
		long address = subject_ask(puppet, testing_format("map_file %s", path));
		struct picture *picture = talker_capture(talker_open(puppet), methods[i]);
		for (long page = address; page < address + MIB; page += PAGE)
			assert_int_equal(
				(long)g_hash_table_lookup(picture->first_words, (void *)page),
				0x7878787878787878);
		assert_int_equal(talker_mapping(picture, address)->resident, 0);
		assert_true(picture->not_resident >= MIB);
		subject_finish(puppet);
	}
}

TEST(the_inside_stub_flags_its_thread_and_sends_none_of_its_memory)
{
	struct subject puppet = puppet_start(INSIDE, "threads 1");
	struct talker *talker = talker_open(puppet);
	for (size_t way = 0; way < G_N_ELEMENTS(methods); way++) {
		struct picture *picture = talker_capture(talker, methods[way]);
		const Wire__CaptureStart *start = picture->start;
		assert_int_equal(start->n_threads, 3);
		assert_int_equal(start->threads[0]->is_stub + start->threads[1]->is_stub, 0);
		assert_true(start->threads[2]->is_stub);
		assert_true(start->n_stub_memory >= 2);
		for (size_t i = 0; i < start->n_stub_memory; i++)
			for (uint64_t page = (start->stub_memory[i]->start + PAGE - 1) & -PAGE;
			     page + PAGE <= start->stub_memory[i]->end; page += PAGE)
				assert_false(
					g_hash_table_contains(picture->first_words, (void *)page));
	}
	puppet.socket = NULL;
	const Wire__CaptureStart *start = talker_capture(talker_open(puppet), METHOD(FORK))->start;
	assert_int_equal(start->n_threads, 3);
	assert_true(start->threads[1]->is_stub);
}

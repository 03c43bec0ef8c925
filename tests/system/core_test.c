/* Cores that are compressed, reordered, incomplete or damaged, from gdb and from the kernel. */
#include <elf.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/reach.h"

typedef const char *dumper(const char *how);

static const char *dump_by_gdb(const char *how)
{
	testing_need_program("gcore");
	struct process *target = process_start_target("hidden_table", ARGS(how), NULL);
	process_expect(
		process_start(ARGS("gcore", "-o", testing_scratch("gdb"), target->pid_text), NULL),
		0);
	return testing_scratch(testing_format("gdb.%d", target->pid));
}

static const char *dump_by_kernel(const char *how)
{
	if (!g_str_has_prefix(testing_read_file("/proc/sys/kernel/core_pattern"), "core") ||
	    g_str_has_prefix(reach_shell("ulimit -Hc", ARGS(NULL)), "0"))
		testing_skip("this kernel writes no core file into the process's folder");
	const char *folder = testing_scratch(how);
	struct process *target = process_start(
		ARGS("sh", "-c",
		     "mkdir \"$1\" && cd \"$1\" && ulimit -c $(ulimit -Hc) && exec \"$2\" $3", "sh",
		     folder, testing_built("tests/targets/hidden_table"), how),
		NULL);
	process_await_line(target, "ready");
	process_signal(target, SIGABRT);
	process_expect(target, 128 + SIGABRT);
	return reach_shell("printf %s \"$1\"/core*", ARGS(folder));
}

static void assert_omission_is_told(dumper *dump)
{
	for (const char *const *how = ARGS("global", "heap"); *how; how++)
		assert_contains(process_expect(heapcensus("census", dump(*how)), 4)->err->str,
				"the core file lacks the memory at 0x");
	const struct table *whole = table_parse(reach_census(dump("dumped")));
	assert_in_range(table_sum(whole, "unreachable_count"), 1, 9);
}

TEST(memory_that_gdb_left_out_makes_the_census_partial)
{
	assert_omission_is_told(dump_by_gdb);
}

TEST(memory_that_the_kernel_left_out_makes_the_census_partial)
{
	assert_omission_is_told(dump_by_kernel);
}

struct core {
	const char *path;
	uint8_t *bytes;
	size_t size, count;
	Elf64_Phdr *segments;
};

static struct core read_core(const char *path)
{
	struct core core = {.path = path};
	assert_true(g_file_get_contents(path, (char **)&core.bytes, &core.size, NULL));
	const Elf64_Ehdr *header = testing_defer(g_free, core.bytes);
	core.segments = (Elf64_Phdr *)(core.bytes + header->e_phoff);
	core.count = header->e_phnum;
	return core;
}

static void write_core(const struct core *core)
{
	int fd = open(core->path, O_WRONLY | O_CLOEXEC);
	assert_int_equal(write(fd, core->bytes, core->size), core->size);
	close(fd);
}

static void assert_changes_are_noticed(dumper *dump)
{
	static const struct {
		size_t at;
		uint8_t bits;
	} changes[] = {
		{offsetof(Elf64_Phdr, p_type), 0x01},
		{offsetof(Elf64_Phdr, p_flags), PF_W},
		{offsetof(Elf64_Phdr, p_offset) + 1, 0x10},
		{offsetof(Elf64_Phdr, p_vaddr) + 1, 0x10},
		{offsetof(Elf64_Phdr, p_vaddr) + 3, 0x01},
		{offsetof(Elf64_Phdr, p_vaddr) + 7, 0x80},
		{offsetof(Elf64_Phdr, p_filesz) + 1, 0x20},
		{offsetof(Elf64_Phdr, p_memsz) + 1, 0x10},
	};
	struct core core = read_core(dump("dumped"));
	const char *right = reach_census(core.path);
	for (size_t i = 0; i < core.count; i++) {
		for (size_t k = 0; core.segments[i].p_flags & PF_W && k < G_N_ELEMENTS(changes);
		     k++) {
			uint8_t *byte = (uint8_t *)&core.segments[i] + changes[k].at;
			*byte ^= changes[k].bits;
			write_core(&core);
			*byte ^= changes[k].bits;
			struct process *run = heapcensus("census", "--format", "csv", core.path);
			if (run->status != 1 && run->status != 4 &&
			    strcmp(run->out->str, right) != 0)
				testing_fail("byte %zu of segment %zu gave status %d and\n%s",
					     changes[k].at, i, run->status, run->out->str);
		}
	}
}

TEST(a_changed_program_header_of_gdb_never_gives_a_wrong_census)
{
	assert_changes_are_noticed(dump_by_gdb);
}

TEST(a_changed_program_header_of_the_kernel_never_gives_a_wrong_census)
{
	assert_changes_are_noticed(dump_by_kernel);
}

static int compare_dumped_sizes(const void *a, const void *b)
{
	uint64_t left = ((const Elf64_Phdr *)a)->p_filesz,
		 right = ((const Elf64_Phdr *)b)->p_filesz;
	return (left > right) - (left < right);
}

/* As under kernel.core_sort_vma. The notes stay first. */
TEST(segments_may_be_sorted_by_size)
{
	struct core core = read_core(dump_by_kernel("dumped"));
	const char *right = reach_census(core.path);
	g_autofree uint8_t *before = g_memdup2(core.bytes, core.size);
	uint64_t offset = core.segments[1].p_offset;
	qsort(core.segments + 1, core.count - 1, sizeof(*core.segments), compare_dumped_sizes);
	for (Elf64_Phdr *next = core.segments + 1; next < core.segments + core.count; next++) {
		memcpy(core.bytes + offset, before + next->p_offset, next->p_filesz);
		next->p_offset = offset;
		offset += next->p_filesz;
	}
	write_core(&core);
	assert_string_equal(reach_census(core.path), right);
}

TEST(a_core_may_be_compressed_with_zstd)
{
	testing_need_program("zstd");
	const char *core = dump_by_gdb("dumped"), *packed = testing_scratch("core.zst");
	reach_shell("zstd <\"$1\" >\"$2\"", ARGS(core, packed));
	assert_string_equal(reach_census(packed), reach_census(core));
	reach_shell("truncate -s -5 \"$1\"", ARGS(packed));
	assert_refused(heapcensus("census", packed), 1, "it is cut short; ");
	reach_shell("echo some text | zstd >\"$1\"", ARGS(packed));
	assert_refused(heapcensus("census", packed), 1, "what it holds is no core; ");
}

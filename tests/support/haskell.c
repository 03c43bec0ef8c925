#include "tests/support/haskell.h"

const char *haskell_program(const char *name)
{
	return testing_prepared(
		testing_format("%s/%s", g_getenv("HEAPCENSUS_HASKELL") ?: "haskell", name));
}

struct process *haskell_start(const char *const *command, const char *const *environment)
{
	struct process *process = process_start(command, environment);
	process_await_line(process, "ready");
	return process;
}

const char *haskell_ask(struct process *process, const char *line)
{
	process_write_line(process, line);
	return process_read_line(process);
}

const struct table *haskell_census(const char *source, const char *by)
{
	struct process *census =
		heapcensus("census", source, "--by", by, "--format", "csv", "--max-pause", "10");
	return table_parse(process_expect(census, 0)->out->str);
}

uint64_t haskell_bytes(const char *source)
{
	return table_value(haskell_census(source, "evidence"), "runtime", "total");
}

void haskell_assert_zoo(const struct table *census)
{
	static const struct {
		const char *constructor;
		uint64_t count, size;
	} held[] = {
		{"Entry", 100000, 24},       {"InArray", 200000, 16},
		{"InFrame", 20000, 16},      {"InMap", 1002, 16},
		{"InCaf", 1003, 16},         {"InSmallArray", 1005, 16},
		{"InStablePtr", 1006, 16},   {"InWeak", 1007, 16},
		{"InThunk", 1008, 16},       {"InFunction", 1009, 16},
		{"InPap", 1010, 16},         {"InSelector", 1011, 16},
		{"InApStack", 1012, 16},     {"InHandler", 1014, 16},
		{"InMVar", 1015, 16},        {"InTVar", 1016, 16},
		{"InTransaction", 1017, 16}, {"InContinuation", 1018, 16},
		{"Bytes", 1003, 16},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(held); i++) {
		const char *key = testing_format("main:Main:%s", held[i].constructor);
		uint64_t count = table_value(census, key, "count");
		uint64_t total = table_value(census, key, "total");
		if (count != held[i].count || total != count * held[i].size)
			testing_fail("%s: %lu closures in %lu bytes, and not %lu of %lu each", key,
				     count, total, held[i].count, held[i].size);
	}
	assert_int_equal(table_find(census, "key", "main:Main:Garbage"), -1);
	assert_int_equal(table_find(census, "key", "main:Main:InDeadWeak"), -1);
}

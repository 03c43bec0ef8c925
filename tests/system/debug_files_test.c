/* Where debug information is found, and which is refused. */
#include <fcntl.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "image/module.h"
#include "tests/support/table.h"
#include "tests/support/typed.h"

static const char *build_id_of(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	char *build_id = testing_defer(g_free, module_read_build_id(elf));
	elf_end(elf);
	close(fd);
	return build_id;
}

static const char *copy_to(const char *from, const char *name)
{
	const char *path = testing_scratch(name);
	process_expect(process_start(ARGS("install", "-D", from, path), NULL), 0);
	return path;
}

static bool has_types(const struct table *census)
{
	return table_find(census, "key", "tree") >= 0;
}

static void assert_one_line(const struct process *run, const char *text)
{
	assert_contains(run->err->str, text);
	assert_ptr_equal(strchr(run->err->str, '\n'), run->err->str + run->err->len - 1);
}

TEST(a_stripped_program_gets_sizes_and_one_line_that_names_its_build_id)
{
	const char *program = typed_path("stripped/server");
	struct process *run = typed_csv(typed_start(program));
	const struct table *census = table_parse(run->out->str);
	assert_true(g_str_has_prefix(table_cell(census, 0, "key"), "untyped 40 B under server+0x"));
	assert_in_range(table_number(census, 0, "count"), 4000, 20000);
	assert_contains(run->err->str,
			testing_format("no debug information for server (build-id %s)",
				       build_id_of(program)));
	assert_one_line(run, "--debug-dir");
}

TEST(debug_dir_takes_a_file_or_a_folder_with_any_names_in_it)
{
	struct process *target = typed_start(typed_path("stripped/server"));
	const char *file =
		copy_to(typed_path("debug-files/nested/server.debug"), "deep/er/any name");
	assert_true(has_types(typed_census(target, "--debug-dir", file)));
	assert_true(has_types(typed_census(target, "--debug-dir", testing_scratch("deep"))));
	const struct table *both = typed_census(target, "--debug-dir", typed_path("debug-files"));
	assert_int_equal(table_value(both, "posting", "count"), 4130);
}

TEST(what_is_no_regular_file_is_not_even_opened)
{
	const char *fifo = testing_scratch("server.debug");
	assert_int_equal(mkfifo(fifo, 0600), 0);
	int watch = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	assert_true(inotify_add_watch(watch, fifo, IN_OPEN) >= 0);
	assert_false(has_types(typed_census(typed_start(typed_path("stripped/server")),
					    "--debug-dir", testing_scratch("."))));
	struct inotify_event event;
	assert_int_equal(read(watch, &event, sizeof(event)), -1);
	close(watch);
}

TEST(a_debug_file_of_another_build_is_never_used)
{
	const char *program = copy_to(typed_path("stripped/server"), "server");
	copy_to(typed_path("stripped/libledger.so"), "libledger.so");
	const char *other = copy_to(typed_path("gcc-dwarf4/server"), "server.debug");
	const char *build_id = build_id_of(program);
	copy_to(other, testing_format(".build-id/%.2s/%s.debug", build_id, build_id + 2));
	assert_false(has_types(typed_census(typed_start(program), "--debug-dir", other,
					    "--debug-dir", testing_scratch("."))));
}

TEST(a_debug_file_without_its_dwz_supplement_is_not_used)
{
	for (const char *const *name = ARGS("server", "server.debug", "libledger.so"); *name;
	     name++)
		copy_to(typed_path(testing_format("dwz/%s", *name)), *name);
	struct process *target = typed_start(testing_scratch("server"));
	struct process *run = typed_csv(target);
	assert_false(has_types(table_parse(run->out->str)));
	assert_contains(run->err->str,
			"of server was not read: it needs the dwz file shared.debug");
	assert_true(has_types(typed_census(target, "--debug-dir", typed_path("dwz/shared.debug"))));
}

TEST(a_dwarf_5_supplement_is_known_by_its_checksum)
{
	copy_to(typed_path("dwz5/libledger.so"), "libledger.so");
	copy_to(typed_path("dwz/shared.debug"), "shared.debug");
	copy_to(typed_path("dwz5/shared.debug"), "given/renamed");
	struct process *target = typed_start(copy_to(typed_path("dwz5/server"), "server"));
	assert_contains(typed_csv(target)->err->str, "it needs the dwz file shared.debug");
	assert_true(has_types(typed_census(target, "--debug-dir", testing_scratch("given"))));
}

TEST(debug_information_that_gives_no_names_says_why)
{
	static const char *const cases[][2] = {
		{"no-types/server", "of server has no types, as with -g1; "},
		{"few-types/server", "of server has types for less than a tenth of its code; "},
		{"split-type-units/server", "of server is split and has type units"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct process *target = typed_start(typed_path(cases[i][0]));
		assert_contains(typed_csv(target)->err->str, cases[i][1]);
		process_finish(target);
	}
}

TEST(debug_information_that_cannot_be_read_says_why)
{
	const char *program = testing_scratch("server");
	copy_to(typed_path("gcc/libledger.so"), "libledger.so");
	const char *junk =
		testing_write_file(testing_scratch("junk"), "these are no DWARF entries");
	process_expect(process_start(ARGS("objcopy", "--update-section",
					  testing_format(".debug_info=%s", junk),
					  typed_path("gcc/server"), program),
				     NULL),
		       0);
	struct process *target = typed_start(program);
	assert_contains(typed_csv(target)->err->str, "the debug information of server is damaged");
	/* The little that it has does not hide a file that has more. */
	assert_true(has_types(typed_census(target, "--debug-dir", typed_path("debug-files"))));
}

TEST(debug_dir_finds_dwo_files_and_packages)
{
	struct process *target = typed_start(typed_path("moved-dwo/server"));
	assert_contains(typed_csv(target, "--debug-dir", typed_path("dwp"))->err->str,
			"of server lacks 1 of its .dwo files; ");
	assert_true(has_types(typed_census(target, "--debug-dir", typed_path("dwo-files"))));
	process_finish(target);

	copy_to(typed_path("dwp/libledger.so"), "libledger.so");
	target = typed_start(copy_to(typed_path("dwp/server"), "server"));
	/* Another test's package may be in the shared cache. */
	struct process *alone = process_start(
		ARGS(testing_built("heapcensus"), "census", target->pid_text, "--format=csv"),
		ARGS(testing_format("XDG_CACHE_HOME=%s", testing_scratch("cache"))));
	assert_false(has_types(table_parse(process_expect(alone, 0)->out->str)));
	assert_true(has_types(typed_census(target, "--debug-dir", typed_path("dwp/server.dwp"))));
}

TEST(a_snapshot_brings_its_package)
{
	for (const char *const *name = ARGS("server", "server.dwp", "libledger.so"); *name; name++)
		copy_to(typed_path(testing_format("dwp/%s", *name)), *name);
	const char *saved = testing_scratch("saved");
	process_expect(heapcensus("snapshot", typed_start(testing_scratch("server"))->pid_text,
				  "--max-pause", "10", "-o", saved),
		       0);
	assert_int_equal(unlink(testing_scratch("server.dwp")), 0);
	struct process *run = process_expect(heapcensus("census", saved, "--format", "csv"), 0);
	assert_true(has_types(table_parse(run->out->str)));
}

TEST(a_debuginfod_that_stalls_is_asked_once)
{
	/* The kernel accepts connections for it, and nothing answers them. */
	int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
	socklen_t size = sizeof(address);
	assert_int_equal(bind(server, (struct sockaddr *)&address, size), 0);
	assert_int_equal(listen(server, SOMAXCONN), 0);
	assert_int_equal(getsockname(server, (struct sockaddr *)&address, &size), 0);
	struct process *run = process_start(
		ARGS(testing_built("heapcensus"), "census",
		     typed_start(typed_path("stripped/server"))->pid_text, "--max-pause", "10"),
		ARGS(testing_format("DEBUGINFOD_URLS=http://127.0.0.1:%u", ntohs(address.sin_port)),
		     "DEBUGINFOD_TIMEOUT=1", "no_proxy=127.0.0.1",
		     testing_format("DEBUGINFOD_CACHE_PATH=%s", testing_scratch("downloads"))));
	assert_contains(process_expect(run, 0)->err->str,
			"of server was not read: the debuginfod server stalled for 1 s; ");
	unsigned connections = 0;
	for (int fd; (fd = accept4(server, NULL, NULL, SOCK_CLOEXEC)) >= 0; close(fd))
		connections++;
	close(server);
	assert_int_equal(connections, 1);
}

TEST(debuginfod_is_asked_where_it_is_set)
{
	const char *program = typed_path("stripped/server");
	copy_to(typed_path("debug-files/nested/server.debug"),
		testing_format("served/buildid/%s/debuginfo", build_id_of(program)));
	struct process *run = process_start(
		ARGS(testing_built("heapcensus"), "census", typed_start(program)->pid_text,
		     "--max-pause", "10", "--format", "csv"),
		ARGS(testing_format("DEBUGINFOD_URLS=file://%s", testing_scratch("served")),
		     testing_format("DEBUGINFOD_CACHE_PATH=%s", testing_scratch("downloads"))));
	assert_true(has_types(table_parse(process_expect(run, 0)->out->str)));
}

TEST(damaged_debug_information_costs_only_names)
{
	enum {
		ROUNDS = 12,
		CHANGES = 40
	};
	struct process *target = typed_start(typed_path("stripped/server"));
	uint64_t objects = table_sum(typed_census(target), "count");
	g_autoptr(GRand) random = g_rand_new_with_seed(4);
	const char *damaged = testing_scratch("damaged.debug");
	for (unsigned round = 0; round < ROUNDS; round++) {
		g_autofree char *bytes = NULL;
		gsize size;
		assert_true(g_file_get_contents(typed_path("debug-files/nested/server.debug"),
						&bytes, &size, NULL));
		for (unsigned i = 0; i < CHANGES * round / 2; i++)
			bytes[g_rand_int_range(random, size / 16, size * 3 / 4)] =
				(char)g_rand_int(random);
		assert_true(g_file_set_contents(damaged, bytes, (gssize)(round ? size : size / 2),
						NULL));
		assert_int_equal(table_sum(typed_census(target, "--debug-dir", damaged), "count"),
				 objects);
	}
}

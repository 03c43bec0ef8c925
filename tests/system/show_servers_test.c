/* `show` on the key that grows in Debian's stripped servers tells what was put into them. */
#include <string.h>
#include <unistd.h>

#include "tests/support/redis.h"
#include "tests/support/table.h"

static const char *save_census(const struct process *server)
{
	struct process *census =
		heapcensus("census", server->pid_text, "--format", "csv", "--max-pause=20");
	return testing_write_file(testing_scratch("before.csv"),
				  process_expect(census, 0)->out->str);
}

static const char *show_growth(const struct process *server, const char *before)
{
	struct process *diff =
		heapcensus("diff", before, server->pid_text, "--format", "csv", "--max-pause=20");
	const char *key = table_cell(table_parse(process_expect(diff, 0)->out->str), 0, "key");
	return process_expect(heapcensus("show", server->pid_text, key, "--max-pause=20"), 0)
		->out->str;
}

TEST(redis_s_growing_key_shows_the_names_of_its_keys)
{
	struct process *redis = redis_start(REDIS_SHIPPED, NULL);
	const char *before = save_census(redis);
	assert_contains(redis_command("debug", "populate", "20000", "session"), "OK");
	assert_contains(show_growth(redis, before), "\"session:");
}

/* PostgreSQL refuses to run as root, so it gets a copy that another user can read. */
static struct process *start_postgres(void)
{
	static const char script[] =
		"cp -a \"$1\" \"$2/postgres\" && cd \"$2\" || exit\n"
		"[ $(id -u) != 0 ] || { chown nobody . && as='setpriv --reuid=nobody'; }\n"
		"$as postgres/bin/initdb --no-sync --locale=C data >/dev/null &&\n"
		"exec $as postgres/bin/postgres --single -F -D data postgres";
	testing_prepared("postgres/bin");
	return process_start(
		ARGS("sh", "-c", script, "sh", testing_built("postgres"), testing_scratch(".")),
		NULL);
}

static void await_postgres(struct process *postgres)
{
	process_write_line(postgres, "SELECT 'done' AS answer");
	while (!strstr(process_read_line(postgres), "answer = \"done\""))
		;
}

TEST(postgresql_s_growing_key_shows_its_statements)
{
	struct process *postgres = start_postgres();
	await_postgres(postgres);
	const char *before = save_census(postgres);
	for (int i = 0; i < 500; i++)
		process_write_line(
			postgres,
			testing_format(
				"PREPARE p%d AS SELECT relname FROM pg_class WHERE relpages = %d",
				i, i));
	await_postgres(postgres);
	assert_contains(show_growth(postgres, before), "SELECT relname FROM pg_class WHERE");
}

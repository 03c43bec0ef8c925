#include "tests/support/redis.h"

#include <string.h>
#include <unistd.h>

struct process *redis_start(const char *server, const char *const *environment)
{
	/* The program goes by the name that it was started under. */
	const char *path = testing_scratch("redis-server");
	unlink(path);
	assert_int_equal(symlink(testing_prepared(server), path), 0);
	struct process *redis = process_start(
		ARGS(path, "--port", "0", "--unixsocket", testing_scratch("redis"), "--dir",
		     testing_scratch("."), "--save", "", "--enable-debug-command", "yes"),
		environment);
	while (!strcasestr(process_read_line(redis), "ready to accept connections"))
		;
	return redis;
}

struct process *redis_start_client(const char *client, const char *const *arguments)
{
	g_autoptr(GPtrArray) command = g_ptr_array_new();
	g_ptr_array_add(command,
			(char *)testing_prepared(testing_format("unpacked/usr/bin/%s", client)));
	g_ptr_array_add(command, "-s");
	g_ptr_array_add(command, (char *)testing_scratch("redis"));
	do
		g_ptr_array_add(command, (char *)*arguments);
	while (*arguments++);
	return process_start((const char *const *)command->pdata, NULL);
}

/* A real Redis on a Unix socket of the test's own. tests/prepare/redis.sh provides the programs. */
#pragma once

#include "tests/support/process.h"

/* Built from Debian's source on glibc's malloc, with debug information. */
#define REDIS_BUILT "redis/redis-server"
/* As Debian ships it: stripped, on jemalloc. All of its servers are links to this program. */
#define REDIS_SHIPPED "unpacked/usr/bin/redis-check-rdb"

/* Starts that server of the build folder, and waits until it listens. */
struct process *redis_start(const char *server, const char *const *environment);

/* Starts redis-cli or redis-benchmark on the server's socket. */
struct process *redis_start_client(const char *client, const char *const *arguments);

/* Runs a command, and returns the reply. */
#define redis_command(...)                                                                         \
	process_expect(redis_start_client("redis-cli", ARGS(__VA_ARGS__)), 0)->out->str

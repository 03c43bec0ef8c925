/* A tree of talloc chunks. Strings are named by their contents, which no key may show. */
#include <talloc.h>

#include "../typed/truth.h"

struct share {
	char *path;
	int *modes;
	long flags[4];
};

struct client {
	char *name;
	struct share *shares;
	long counts[10];
};

void *server;

static void *noted(void *address, const char *key)
{
	truth_record(address, key);
	return address;
}

int main(int argc, char **argv)
{
	truth_open(argc, argv);
	server = noted(talloc_named_const(NULL, 0, "server"), "server");
	void *pool = talloc_pool(server, 1 << 16);
	for (int i = 0; i < 300; i++)
		noted(talloc_zero(pool, struct share), "struct share");
	for (int i = 0; i < 3000; i++) {
		struct client *client = noted(talloc_zero(server, struct client), "struct client");
		client->name = noted(talloc_asprintf(client, "secret %d", i), "char[n]");
		client->shares = noted(talloc_zero_array(client, struct share, 3), "struct share");
		client->shares[2].path = noted(talloc_strdup(client, "/secret"), "char[n]");
		client->shares[2].modes = noted(talloc_zero_array(client, int, 30), "int");
		if (i % 7 == 0)
			talloc_free(client);
		if (i % 50 == 0) {
			void *named = talloc_named(server, 40, "secret name %d", i);
			truth_record(named, "talloc chunk");
			truth_record(talloc_get_name(named), ".name");
		}
	}
	truth_wait();
	return 0;
}

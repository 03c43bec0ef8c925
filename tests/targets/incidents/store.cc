/* The same in C++: store map|hash|vector|deque|none */
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "common.h"

struct Order {
	long id;
	std::string note;
	std::vector<long> lines;
	explicit Order(long number) : id(number), note(40, 'n'), lines(5)
	{
	}
};

std::map<long, Order> by_number;
std::unordered_map<std::string, std::shared_ptr<Order>> by_name;
std::vector<std::unique_ptr<Order>> archive;
std::deque<std::string> messages;
std::list<Order> pending;
static const char *kind;

static void serve_round(long round)
{
	for (long id = round * PER_ROUND; id < (round + 1) * PER_ROUND; id++) {
		pending.emplace_back(id);
		pending.pop_front();
		if (strcmp(kind, "map") == 0)
			by_number.emplace(id, Order(id));
		else if (strcmp(kind, "hash") == 0)
			by_name[std::to_string(id)] = std::make_shared<Order>(id);
		else if (strcmp(kind, "vector") == 0)
			archive.push_back(std::make_unique<Order>(id));
		else if (strcmp(kind, "deque") == 0)
			messages.emplace_back(100, 'm');
	}
}

int main(int argc, char **argv)
{
	kind = argc > 1 ? argv[1] : "none";
	dirty_the_heap();
	for (long id = 0; id < 1000; id++)
		pending.emplace_back(id);
	return serve(serve_round);
}

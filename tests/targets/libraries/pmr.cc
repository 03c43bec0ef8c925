// The standard containers on a monotonic buffer and on a pool of blocks by size.
#include <list>
#include <map>
#include <memory_resource>
#include <vector>

#include "goods.h"

struct Store {
	explicit Store(std::pmr::memory_resource *resource)
	    : map(resource), list(resource), rows(resource)
	{
	}
	std::pmr::map<long, Item> map;
	std::pmr::list<std::pmr::string> list;
	std::pmr::list<std::pmr::vector<long>> rows;
};

std::pmr::monotonic_buffer_resource monotonic;
std::pmr::unsynchronized_pool_resource pooled;
Store first(&monotonic), second(&pooled);

static void add(Store &store, int number)
{
	Item &added = store.map[number];
	added = item(number);
	truth_record(&added, "std::pmr::map<long, Item> node");
	std::pmr::string &line = store.list.emplace_back(20 + number % 50, 'x');
	truth_record(&line, "std::pmr::list<std::pmr::string> node");
	truth_record(line.data(), "char[n]");
	std::pmr::vector<long> &row = store.rows.emplace_back(1 + number % 9, 7);
	truth_record(&row, "std::pmr::list<std::pmr::vector<long>> node");
	truth_record(row.data(), "long[n]");
}

int main(int argc, char **argv)
{
	truth_open(argc, argv);
	for (int i = 0; i < MANY; i++) {
		add(first, i);
		add(second, i);
	}
	truth_wait();
}

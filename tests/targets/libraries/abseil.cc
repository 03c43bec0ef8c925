// Abseil's containers, with elements erased so that stale ones lie about.
#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>
#include <absl/container/node_hash_map.h>
#include <absl/container/node_hash_set.h>

#include "goods.h"

struct Store {
	absl::flat_hash_map<long, std::unique_ptr<Part>> parts;
	absl::flat_hash_set<std::string> names;
	absl::node_hash_map<std::string, Item> items;
	absl::node_hash_set<long> numbers;
	absl::btree_map<long, Item> ordered, single;
	absl::btree_set<std::string> sorted;
	absl::InlinedVector<Item, 2> baskets[FEW];
} store;

int main(int argc, char **argv)
{
	truth_open(argc, argv);
	for (int i = 0; i < MANY; i++) {
		AS("absl::flat_hash_map<long, std::unique_ptr<Part>> buckets",
		   store.parts.emplace(i, part()).second);
		AS("absl::flat_hash_set<std::string> buckets", store.names.insert(text(i)).second);
		AS("absl::node_hash_map<std::string, Item> buckets",
		   store.items.emplace(text(i), item(i)).second);
		AS("absl::node_hash_set<long> buckets", store.numbers.insert(i).second);
		AS("absl::btree_map<long, Item> node",
		   store.ordered.emplace(random() % MANY, item(i)).second);
		AS("absl::btree_set<std::string> node", store.sorted.insert(text(i)).second);
		if (i % 5 == 0) {
			store.parts.erase(i / 2);
			store.items.erase(text(i / 2));
			AS("absl::btree_map<long, Item> node", store.ordered.erase(i / 2));
		}
	}
	AS("absl::btree_map<long, Item> node", store.single.emplace(1, item(1)).second);
	for (int i = 0; i < FEW; i++)
		for (int k = 0; k < i % 6; k++)
			AS("Item[n]", store.baskets[i].push_back(item(k + 1)));
	record_elements(store.items, "absl::node_hash_map<std::string, Item> node");
	record_elements(store.numbers, "absl::node_hash_set<long> node");
	truth_wait();
}

// Boost's containers: Unordered, MultiIndex and Container.
#include <boost/container/deque.hpp>
#include <boost/container/flat_map.hpp>
#include <boost/container/list.hpp>
#include <boost/container/map.hpp>
#include <boost/container/set.hpp>
#include <boost/container/slist.hpp>
#include <boost/container/small_vector.hpp>
#include <boost/container/static_vector.hpp>
#include <boost/container/string.hpp>
#include <boost/multi_index/hashed_index.hpp>
#include <boost/multi_index/member.hpp>
#include <boost/multi_index/ordered_index.hpp>
#include <boost/multi_index/random_access_index.hpp>
#include <boost/multi_index/sequenced_index.hpp>
#include <boost/multi_index_container.hpp>
#include <boost/unordered_map.hpp>
#include <boost/unordered_set.hpp>

#include "goods.h"

namespace bc = boost::container;
namespace mi = boost::multi_index;

using ByPrice = mi::member<Item, long, &Item::price>;
using Catalogue = boost::multi_index_container<
	Item, mi::indexed_by<mi::ordered_unique<ByPrice>, mi::sequenced<>, mi::random_access<>>>;
using Lookup = boost::multi_index_container<Item, mi::indexed_by<mi::hashed_non_unique<ByPrice>>>;

struct Basket {
	bc::small_vector<Item, 2> small;
	bc::static_vector<Item, 3> fixed;
	bc::string label;
};

struct Store {
	boost::unordered_map<long, std::unique_ptr<Part>> parts;
	boost::unordered_set<std::string> names;
	Catalogue catalogue;
	Lookup lookup;
	bc::vector<Item> vector;
	bc::deque<Item> deque;
	bc::list<Item> list;
	bc::slist<Item> slist;
	bc::map<long, Item> map;
	bc::set<Item> set;
	bc::flat_map<long, Item> flat;
	Basket baskets[FEW];
};

Store *store;

static void add(int i)
{
	AS("boost::unordered_map<long, std::unique_ptr<Part>> buckets",
	   store->parts.emplace(i, part()).second);
	AS("boost::unordered_set<std::string> buckets", store->names.insert(text(i)).second);
	AS("boost::multi_index_container<Item> buckets", store->catalogue.insert(item(i)).second);
	AS("boost::multi_index_container<Item> buckets", store->lookup.insert(item(i / 4)).second);
	AS("Item[n]", store->vector.push_back(item(i)));
	AS("Item*[n]", store->deque.push_back(item(i)));
	truth_record(&store->deque.back(), "Item[n]");
	AS("boost::container::list<Item> node", store->list.push_back(item(i)));
	AS("boost::container::slist<Item> node", store->slist.push_front(item(i)));
	AS("boost::container::map<long, Item> node", store->map.emplace(i, item(i)).second);
	AS("boost::container::set<Item> node", store->set.insert(item(i)).second);
	AS("std::pair<long, Item>[n]", store->flat.emplace(i, item(i)).second);
	if (i % 5 == 4) {
		store->parts.erase(i / 2);
		store->catalogue.erase(i / 2);
		store->vector.pop_back();
		store->deque.pop_front();
	}
}

int main(int argc, char **argv) // NOLINT(bugprone-exception-escape): it may just end
{
	truth_open(argc, argv);
	store = new Store;
	truth_record(store, "Store");
	for (int i = 0; i < MANY; i++)
		add(i);
	truth_record(store->deque.end().get_first(), "Item[n]");
	for (int i = 0; i < FEW; i++) {
		Basket &basket = store->baskets[i];
		for (int k = 0; k < i % 6; k++)
			AS("Item[n]", basket.small.push_back(item(k + 1)));
		for (int k = 0; k < i % 4; k++)
			basket.fixed.push_back(item(k + 1));
		AS("char[n]", basket.label.assign(i % 60, 'x').size());
	}
	record_elements(store->parts, "boost::unordered_map<long, std::unique_ptr<Part>> node");
	record_elements(store->names, "boost::unordered_set<std::string> node");
	record_elements(store->catalogue, "boost::multi_index_container<Item> node");
	record_elements(store->lookup, "boost::multi_index_container<Item> node");
	truth_wait();
}

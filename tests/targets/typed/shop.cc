// A heap in the idioms of C++, for either standard library.
#include <array>
#include <deque>
#include <forward_list>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

#include "truth_new.h"

namespace shop
{

struct Item {
	std::string name;
	long price;
};

struct Order {
	long id;
	std::vector<Item> items;
	std::optional<std::string> note;
	std::variant<long, std::string, std::unique_ptr<Item>> gift;
};

struct Customer {
	std::string name;
	std::weak_ptr<Customer> referrer;
	std::shared_ptr<Customer> partner;
};

struct Payment {
	virtual ~Payment() = default;
	long amount = 0;
};

struct Audited {
	virtual ~Audited() = default;
	std::string auditor = text(1);
};

struct Cash : Payment {
	long change[4] = {};
};

struct Card : Payment, Audited {
	std::string holder = text(2);
};

struct Online : virtual Audited {
	std::string address = text(3);
};

struct Deferred : virtual Audited {
	long days = 0;
};

struct Invoice : Online, Deferred {
	std::unique_ptr<Item> fee = AS("shop::Item", std::make_unique<Item>());
};

// It starts with a vtable's address, and yet is not that class.
struct Till {
	Cash cash;
	std::string place = text(5);
};

template <typename T, unsigned long N> struct Shelf : Payment {
	std::array<T, N> rows;
};

struct Discount {
	std::string code;
	long percent;
	long operator()(long price) const
	{
		return price * percent;
	}
};

struct Shop {
	std::map<long, Order> orders;
	std::set<std::string> tags;
	std::unordered_map<std::string, std::shared_ptr<Customer>> customers;
	std::unordered_set<long> seen;
	std::list<Item> returns;
	std::forward_list<long> codes;
	std::deque<Item> queue;
	std::vector<std::unique_ptr<Payment>> payments;
	std::vector<Audited *> audited;
	std::vector<Cash> drawer;
	std::vector<Till *> tills;
	std::vector<std::shared_ptr<Item>> samples;
	std::vector<std::function<long(long)>> rules;
	std::unique_ptr<double[]> rates;
	Item *stock;
};

} // namespace shop

using namespace shop;

enum {
	MANY = 2000,
	FEW = 100
};

static Item item(int number)
{
	return {text(number), number};
}

static void add_orders(Shop &shop)
{
	for (int i = 0; i < 2 * MANY; i++) {
		Order &order =
			*AS("std::map<long, shop::Order> node", &shop.orders[random() % MANY]);
		for (int k = 0; k < i % 5; k++)
			AS("shop::Item[n]", order.items.push_back(item(k)));
		if (i % 4 == 0 && !order.items.empty())
			order.items.pop_back();
		order.note = i % 3 ? std::optional(text(i)) : std::nullopt;
		if (i % 2)
			order.gift = text(i);
		else
			order.gift = AS("shop::Item", std::make_unique<Item>(item(i)));
		if (i % 7 == 0)
			shop.orders.erase(random() % MANY);
	}
}

static void add_customers(Shop &shop)
{
	std::shared_ptr<Customer> last;
	for (int i = 0; i < MANY; i++) {
		auto customer =
			AS("std::shared_ptr<shop::Customer> block", std::make_shared<Customer>());
		customer->name = text(i);
		customer->referrer = last;
		last = customer;
		if (i % 10)
			AS("std::unordered_map<std::string, std::shared_ptr<shop::Customer>> buckets",
			   shop.customers.emplace(text(i), customer).second);
		AS("std::unordered_set<long> buckets", shop.seen.insert(i).second);
		AS("std::set<std::string> node", shop.tags.insert(text(i)).second);
		AS("std::list<shop::Item> node", shop.returns.push_back(item(i)));
		AS("std::forward_list<long> node", shop.codes.push_front(i));
		AS("shop::Item*[n]", shop.queue.push_back(item(i)));
		truth_record(&shop.queue.back(), "shop::Item[n]");
		if (i % 3 == 0)
			shop.queue.pop_front();
	}
	record_elements(shop.customers,
			"std::unordered_map<std::string, std::shared_ptr<shop::Customer>> node");
	record_elements(shop.seen, "std::unordered_set<long> node");
}

template <typename T> static T *create(const char *key)
{
	return AS(key, new T);
}

static void add_classes(Shop &shop)
{
	for (int i = 0; i < FEW; i++) {
		for (Payment *payment : std::initializer_list<Payment *>{
			     create<Cash>("shop::Cash"), create<Card>("shop::Card"),
			     create<Shelf<unsigned long, 3>>("shop::Shelf<unsigned long, 3>")})
			AS("std::unique_ptr<shop::Payment>[n]",
			   shop.payments.emplace_back(payment).get());
		AS("shop::Audited*[n]", shop.audited.push_back(create<Card>("shop::Card")));
		AS("shop::Audited*[n]", shop.audited.push_back(create<Invoice>("shop::Invoice")));
		AS("shop::Cash[n]", shop.drawer.push_back(Cash()));
		AS("shop::Till*[n]", shop.tills.push_back(create<Till>("shop::Till")));
		auto sample = AS("std::shared_ptr<shop::Item> count",
				 std::shared_ptr<Item>(create<Item>("shop::Item")));
		AS("std::shared_ptr<shop::Item>[n]", shop.samples.push_back(sample));
#ifdef _LIBCPP_VERSION
		const char *callable = "std::function holding shop::Discount";
#else
		const char *callable = "shop::Discount";
#endif
		auto rule = AS(callable, std::function<long(long)>(Discount{text(i), i}));
		AS("std::function<long(long)>[n]", shop.rules.push_back(std::move(rule)));
	}
	for (int i = 0; i < FEW; i++) {
		auto rule = AS("?", std::function<long(long)>([code = text(1)](long price) {
				       return price + code.size();
			       }));
		Item *gift = create<Item>("shop::Item");
		auto small = std::function<long(long)>(
			[gift](long price) { return price - gift->price; });
		AS("std::function<long(long)>[n]", shop.rules.push_back(std::move(rule)));
		AS("std::function<long(long)>[n]", shop.rules.push_back(std::move(small)));
	}
	shop.rates = AS("double[n]", std::make_unique<double[]>(FEW));
	shop.stock = AS("shop::Item[n]", new Item[FEW]);
	for (int i = 0; i < FEW; i++)
		shop.stock[i] = item(i);
}

static __attribute__((noinline)) void lose_some()
{
	for (int i = 0; i < FEW; i++) {
		auto one =
			AS("std::shared_ptr<shop::Customer> block", std::make_shared<Customer>());
		one->name = text(1);
		one->partner = one;
		TRUTH_KEEP(create<Card>("shop::Card"));
	}
}

std::unique_ptr<Shop> the_shop;

int main(int argc, char **argv)
{
	truth_open(argc, argv);
	lose_some();
	the_shop = AS("shop::Item*[n]", std::make_unique<Shop>());
	truth_record(the_shop.get(), "shop::Shop");
	add_orders(*the_shop);
	add_customers(*the_shop);
	add_classes(*the_shop);

	std::vector<std::string> local;
	for (int i = 0; i < FEW; i++)
		AS("std::string[n]", local.push_back(text(i)));
	truth_wait();
	TRUTH_KEEP(&local);
	return 0;
}

// Orders and their invoices own each other through shared_ptr, so neither is ever freed.
//
//	leaky_cycle ROUNDS
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>

extern "C" int heapcensus_census(const char *label) __attribute__((weak));

namespace shop
{

struct Invoice;

struct Order {
	std::shared_ptr<Invoice> invoice;
	long lines[24] = {};
};

struct Invoice {
	std::shared_ptr<Order> order;
	long amount = 0;
};

std::map<long, std::shared_ptr<Order>> open_orders;

static void place_order(long id)
{
	auto order = std::make_shared<Order>();
	order->invoice = std::make_shared<Invoice>();
	order->invoice->order = order;
	open_orders[id] = order;
	open_orders.erase(id - 20);
}

} // namespace shop

int main(int argc, char **argv)
{
	long id = 0;
	for (long round = 0; argc > 1 && round < atol(argv[1]); round++) {
		for (int i = 0; i < 300; i++)
			shop::place_order(id++);
		if (heapcensus_census && heapcensus_census("round") != 0)
			return 1;
	}
	puts("ready");
	fflush(stdout);
	while (getchar() != EOF) {
	}
}

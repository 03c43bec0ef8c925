// Messages on the heap or, with a second argument, in an arena.
#include "goods.h"
#include "orders.pb.h"

using google::protobuf::Arena;
using orders::Line;
using orders::Order;

Arena *arena;
std::vector<Order *> book;

static void fill(std::string *string, int number)
{
	*string = text(number);
	truth_record(string, "std::string");
}

static void fill(Line *line, int number)
{
	truth_record(line, "orders::Line");
	fill(line->mutable_product(), number);
}

static Order *new_order(int number)
{
	static const std::string map = "google::protobuf::Map<std::string, long>";
	Order *order = Arena::CreateMessage<Order>(arena);
	truth_record(order, "orders::Order");
	fill(order->mutable_customer(), number);
	fill(order->mutable_gift(), number);
	for (int i = 0; i <= number % 7; i++) {
		fill(order->add_lines(), i);
		fill(order->add_notes(), i);
		order->add_times(i);
		(*order->mutable_totals())[text(i)] = i;
	}
	truth_record(order->lines().data(), "orders::Line*[n]");
	truth_record(order->notes().data(), "std::string*[n]");
	truth_record(order->times().data(), "long[n]");
	record_elements(order->totals(), (map + " node").c_str());
	// The table follows four numbers.
	truth_record(((void *const *)&order->totals())[4], (map + " buckets").c_str());
	return order;
}

int main(int argc, char **argv)
{
	truth_open(argc, argv);
	if (argc > 2)
		arena = new Arena;
	for (int i = 0; i < 3 * MANY; i++) {
		Order *order = new_order(i);
		AS("orders::Order*[n]", book.push_back(order));
	}
	truth_wait();
}

// An object to look into, with bases and the standard library's types.
#include <atomic>
#include <cstdio>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace shop
{
enum class Stage : unsigned char {
	Open,
	Paid = 200
};

struct Counted {
	long serial = 42;
};

struct Named : virtual Counted {
	std::string name = "short";
	virtual ~Named() = default;
};

struct Address {
	int zip = 10115;
};

struct Order : Named {
	Stage stage = Stage::Paid;
	double price = 19.99;
	std::string note = "a note that is too long to lie in the string itself";
	std::vector<int> amounts{7, 8, 9};
	std::map<int, int> discounts{{1, 2}, {3, 4}};
	std::unique_ptr<Address> address = std::make_unique<Address>();
	std::optional<short> gift = -3, coupon;
	std::atomic<int> readers{6};
	std::pair<int, bool> pair{11, true};
};
} // namespace shop

shop::Order *order;

int main()
{
	order = new shop::Order;
	std::printf("specimen %p\nready\n", static_cast<void *>(order));
	std::fflush(stdout);
	return std::getchar() != EOF;
}

/* What the C++ programs here put in their containers. Each owns memory that only its type names. */
#pragma once

#include <memory>

#include "../typed/truth_new.h"

enum {
	MANY = 3000,
	FEW = 300
};

struct Part {
	long serial[9];
};

static inline std::unique_ptr<Part> part()
{
	return AS("Part", std::make_unique<Part>());
}

struct Item {
	std::string name;
	long price;

	bool operator<(const Item &other) const
	{
		return price < other.price;
	}
};

static inline Item item(int number)
{
	return {text(number), number};
}

/* For C++: an operator new that records the truth (truth.h), under the key that AS() gives. */
#pragma once

#include <string>

#include "truth.h"

// What allocations are taken for until a later record says more.
static const char *expected = "?";

void *operator new(size_t size)
{
	void *block = malloc(size);
	truth_record(block, expected);
	return block;
}

__attribute__((noinline)) void operator delete(void *block) noexcept
{
	truth_forget(block);
	free(block);
}

void operator delete(void *block, size_t) noexcept
{
	operator delete(block);
}

template <typename Action> static auto as(const char *key, Action action)
{
	struct Restore {
		const char *outer = expected;
		~Restore()
		{
			expected = outer;
		}
	} restore;
	expected = key;
	return action();
}

#define AS(key, ...) as(key, [&] { return __VA_ARGS__; })

template <typename Container>
static void record_elements(const Container &container, const char *key)
{
	for (const auto &element : container)
		truth_record(&element, key);
}

static inline std::string text(int number)
{
	return AS("char[n]", std::string(number % 4 ? 30 + number % 50 : 5, 'a' + number % 26) +
				     std::to_string(number));
}

/*
 * rts/sm/Storage.c has three variables side by side: `generations` and `g0` point at the array, and
 * `oldest_gen` at its last element. Each element has its number, and points at the next older one.
 */
#include "heap/ghc/generations.h"

enum {
	MAX_VARIABLES = 64 << 20,
	NEIGHBOURS = 32, /* words */
	MAX_CANDIDATES = 64,
};

static bool read_array(const struct peeker *peeker, struct generations *generations)
{
	unsigned count = generations->count;
	if (!peeker->read(peeker, generations->address, generations->bytes,
			  count * generations->size))
		return false;
	for (unsigned i = 0; i < count; i++)
		if ((uint32_t)generations_word(generations, i, GENERATION_NUMBER) != i ||
		    generations_word(generations, i, GENERATION_TO) !=
			    generations_place(generations, MIN(i + 1, count - 1), 0))
			return false;
	return true;
}

static bool has_twin(const uint64_t *words, size_t at, size_t end)
{
	for (size_t i = at + 1; i < end; i++)
		if (words[i] == words[at])
			return true;
	return false;
}

bool generations_find(const struct runtime *runtime, const struct peeker *peeker,
		      struct generations *generations)
{
	size_t count = MIN(range_size(runtime->variables), MAX_VARIABLES) / TARGET_WORD;
	/* The runtime is linked last, so of a huge .bss the end has its variables. */
	target_addr start = runtime->variables.end - count * TARGET_WORD;
	g_autofree uint64_t *words = g_new(uint64_t, count);
	if (!count || !peeker->read(peeker, start, words, count * TARGET_WORD))
		return false;
	unsigned size = generations->size = runtime_generation_size(runtime), candidates = 0;
	for (size_t at = 0; at < count; at++) {
		size_t end = MIN(at + NEIGHBOURS, count);
		if (words[at] < TARGET_PAGE || words[at] >= TARGET_ADDRESS_END ||
		    words[at] % TARGET_WORD || range_has(runtime->variables, words[at]) ||
		    !has_twin(words, at, end))
			continue;
		for (size_t i = at - MIN(at, NEIGHBOURS); i < end; i++) {
			uint64_t distance = words[i] - words[at];
			if (i == at || distance % size || distance / size >= MAX_GENERATIONS ||
			    (!distance && (i < at || !has_twin(words, i, end))))
				continue;
			generations->address = words[at];
			generations->count = distance / size + 1;
			generations->oldest_variable = start + i * TARGET_WORD;
			if (read_array(peeker, generations))
				return true;
			if (++candidates == MAX_CANDIDATES)
				return false;
		}
	}
	return false;
}

#include "stub/outside/gadgets.h"

#include <string.h>

#include "stub/proc.h"

struct code {
	size_t size;
	uint8_t bytes[9];
};

static const struct code system_call = {3, {0x0f, 0x05, 0xc3}};

/* mov $15, %rax or %eax; syscall */
static const struct code signal_returns[] = {
	{9, {0x48, 0xc7, 0xc0, 0x0f, 0x00, 0x00, 0x00, 0x0f, 0x05}},
	{7, {0xb8, 0x0f, 0x00, 0x00, 0x00, 0x0f, 0x05}},
};

static bool is_at(const struct code *code, int memory, target_addr address)
{
	uint8_t bytes[sizeof(code->bytes)];
	return address && proc_read_memory(memory, address, bytes, code->size) &&
	       memcmp(bytes, code->bytes, code->size) == 0;
}

bool gadgets_are_there(const struct gadgets *gadgets, int memory)
{
	return is_at(&system_call, memory, gadgets->system_call) &&
	       (is_at(&signal_returns[0], memory, gadgets->signal_return) ||
		is_at(&signal_returns[1], memory, gadgets->signal_return));
}

static void look_for(const struct code *code, const uint8_t *bytes, size_t size, target_addr start,
		     target_addr *address)
{
	const uint8_t *found = *address ? NULL : memmem(bytes, size, code->bytes, code->size);
	if (found)
		*address = start + (target_addr)(found - bytes);
}

static bool search(struct gadgets *gadgets, int memory, struct range range)
{
	uint8_t bytes[32768];
	for (target_addr at = range.start; at < range.end;
	     at += sizeof(bytes) - sizeof(system_call.bytes)) {
		size_t size = MIN(sizeof(bytes), range.end - at);
		if (!proc_read_memory(memory, at, bytes, size))
			return false;
		look_for(&system_call, bytes, size, at, &gadgets->system_call);
		for (size_t i = 0; i < COUNT_OF(signal_returns); i++)
			look_for(&signal_returns[i], bytes, size, at, &gadgets->signal_return);
		if (gadgets->system_call && gadgets->signal_return)
			return true;
	}
	return false;
}

static bool is_c_library(const struct area *area)
{
	return strstr(area->path, "/ld-") || strstr(area->path, "/libc.so") ||
	       strstr(area->path, "/libc-");
}

bool gadgets_find(struct gadgets *gadgets, int memory, const struct maps *maps)
{
	if (gadgets_are_there(gadgets, memory))
		return true;
	*gadgets = (struct gadgets){0};
	/* Reading code maps it in, so the likeliest comes first: the small loader, on top. */
	for (int pass = 0; pass < 2; pass++) {
		for (size_t i = maps->areas.count; i--;) {
			const struct area *area = &maps->areas.items[i];
			if (area->executable && !area->writable && !area->shared && area->inode &&
			    is_c_library(area) == (pass == 0) &&
			    search(gadgets, memory, area->range))
				return true;
		}
	}
	return false;
}

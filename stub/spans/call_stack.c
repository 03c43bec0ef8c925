#include "stub/spans/call_stack.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <string.h>
#include <unwind.h>

#include "stub/libc.h"

#define KEY "stack"

enum {
	MAX_FRAMES = 24,
	MAX_MODULE_NAME = 40,
	FRAME_TEXT_SIZE = MAX_MODULE_NAME + sizeof("+0x0123456789abcdef"),
};

struct walk {
	uintptr_t first;
	unsigned frames;
	char *end;
};

static char *append_hex(char *end, uintptr_t value)
{
	end = stpcpy(end, "0x");
	for (int shift = (63 - __builtin_clzl(value | 1)) & ~3; shift >= 0; shift -= 4)
		*end++ = "0123456789abcdef"[value >> shift & 0xf];
	return end;
}

/* As addr2line takes it. Older C libraries have no way to find the module without a lock. */
static char *append_place(char *end, uintptr_t address)
{
#if HAS_GLIBC(2, 35)
	struct dl_find_object found;
	if (_dl_find_object((void *)address, &found) == 0) {
		const char *path = found.dlfo_link_map->l_name;
		const char *name = *path ? basename(path) : program_invocation_short_name;
		end = mempcpy(end, name, strnlen(name, MAX_MODULE_NAME));
		*end++ = '+';
		address -= found.dlfo_link_map->l_addr;
	}
#endif
	return append_hex(end, address);
}

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *data)
{
	struct walk *walk = data;
	uintptr_t address = _Unwind_GetIP(context);
	if (!address || (!walk->frames && address != walk->first))
		return _URC_NO_REASON;
	if (walk->frames++)
		*walk->end++ = ' ';
	/* The call itself, not what follows it. */
	walk->end = append_place(walk->end, address - 1);
	return walk->frames < MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void call_stack_note(struct thread_buffer *buffer, uint64_t id, const void *caller)
{
	uint64_t words[2 + MAX_FRAMES * FRAME_TEXT_SIZE / sizeof(uint64_t)] = {id};
	char *texts = (char *)&words[1];
	struct walk walk = {(uintptr_t)caller, 0, mempcpy(texts, KEY, sizeof(KEY))};
	_Unwind_Backtrace(visit, &walk);
	thread_buffers_put(buffer, TRACE_NOTE, 0, words,
			   1 + howmany((size_t)(walk.end + 1 - texts), sizeof(*words)));
}

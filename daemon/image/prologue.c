#include "image/prologue.h"

#include <stdbool.h>
#include <string.h>

enum {
	LONGEST_INSTRUCTION = 15,
	PREFIX_FS = 0x64,
	REX = 0x40,
	REX_R = 4,
	REX_B = 1,
	RDI = 7,
	MODE_REGISTER = 3,
};

/* The size of a ModRM byte with the index and displacement that it calls for. */
static size_t operand_size(const uint8_t *modrm)
{
	unsigned mode = *modrm >> 6, base = *modrm & 7;
	if (mode == MODE_REGISTER)
		return 1;
	bool has_index = base == 4;
	base = has_index ? modrm[1] & 7 : base;
	return 1 + has_index + (mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

/* Without its prefixes. 0 if the instruction is not known to be harmless. */
static size_t harmless_size(const uint8_t *code, unsigned rex)
{
	bool loads_argument = (code[1] >> 3 & 7) == RDI && !(rex & REX_R);
	bool stores_elsewhere =
		code[1] >> 6 == MODE_REGISTER && ((code[1] & 7) != RDI || rex & REX_B);
	switch (code[0]) {
	case 0x50 ... 0x57: /* push */
		return 1;
	case 0x83: /* sub $N, %rsp */
		return code[1] == 0xec ? 3 : 0;
	case 0x85: /* test */
		return 1 + operand_size(code + 1);
	case 0x89: /* mov, from a register */
		return stores_elsewhere ? 2 : 0;
	case 0x8b: /* mov, to a register */
	case 0x8d: /* lea */
		return loads_argument ? 0 : 1 + operand_size(code + 1);
	case 0xa8: /* test $N, %al */
		return 2;
	default:
		return 0;
	}
}

static size_t harmless_step(const uint8_t *code)
{
	static const struct {
		const char *bytes;
		size_t matched, size;
	} idioms[] = {
		{"\xf3\x0f\x1e\xfa", 4, 4},     /* endbr64 */
		{"\x48\x85\xff\x74", 4, 5},     /* test %rdi, %rdi; je */
		{"\x48\x85\xff\x0f\x84", 5, 9}, /* the same, to further away */
	};
	for (size_t i = 0; i < sizeof(idioms) / sizeof(*idioms); i++)
		if (memcmp(code, idioms[i].bytes, idioms[i].matched) == 0)
			return idioms[i].size;
	size_t prefixes = code[0] == PREFIX_FS;
	unsigned rex = (code[prefixes] & 0xf0) == REX ? code[prefixes++] : 0;
	size_t size = harmless_size(code + prefixes, rex);
	return size ? prefixes + size : 0;
}

size_t prologue_harmless_size(const uint8_t *code, size_t size)
{
	size_t done = 0;
	for (size_t step;
	     done + LONGEST_INSTRUCTION <= size && (step = harmless_step(code + done));)
		done += step;
	return done;
}

#include <string.h>

#include "tests/support/fuzz.h"
#include "types/hints/parse.h"

static void seed(GPtrArray *seeds)
{
	static const char *const texts[] = {
		"\xef\xbb\xbf# comment\r\nsds = char * offset any as sds\r\n",
		"robj[type == 0, encoding != -1].ptr -> dictEntry.v.val = struct a::b<c<d>, 3> ** tag 0x7\n",
		"table.slots[].items[] = unsigned long * length count\nvalue[kind == POINT].as.point\n",
	};
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		fuzz_add_seed(seeds, texts[i], strlen(texts[i]));
}

static void assert_complete(const struct hint *parent)
{
	for (guint i = 0; i < parent->next->len; i++) {
		const struct hint *hint = parent->next->pdata[i];
		assert_true(hint->owner && hint->line && (hint->meaning || hint->next->len));
		assert_complete(hint);
	}
}

static void feed(const uint8_t *bytes, size_t size)
{
	g_autoptr(GError) error = NULL;
	struct hint *hints = hints_parse("fuzzed", (const char *)bytes, size, &error);
	if (hints) {
		assert_null(error);
		assert_complete(hints);
		hints_destroy(hints);
	} else {
		assert_true(g_str_has_prefix(error->message, "fuzzed") &&
			    !strchr(error->message, '\n'));
	}
}

FUZZ_TEST(any_bytes_are_hints_or_get_one_line, .seed = seed, .feed = feed, .rounds = 10000)

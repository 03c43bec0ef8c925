/* Whatever a run's holders.json or run.json says, `why` refuses it or shows it as mere text. */
#include "report/folder/holders_file.h"

#include <string.h>

#include "report/text/holders_text.h"
#include "tests/support/fuzz.h"

static void seed(GPtrArray *seeds)
{
	static const char file[] =
		"{\"format_version\":1,\"key\":\"k\\u001b\",\"total\":90,\"count\":3,\"path_count\":4,"
		"\"paths\":[{\"text\":\"a_long_name_of_a_global[] ~> k.next (repeated) → k\\u001b[2J\","
		"\"root\":\"global\",\"total\":60,\"count\":2}],"
		"\"suspects\":[{\"key\":\"k\",\"bytes_per_hour\":7,\"holder\":\"a →  ~> k\"}]}";
	fuzz_add_seed(seeds, file, strlen(file));
}

static void feed(const uint8_t *bytes, size_t size)
{
	g_autoptr(GError) error = NULL;
	json_auto_t *file = holders_file_read("/", fuzz_file(bytes, size), &error);
	assert_true(!file != !error);
	g_autoptr(GString) out = g_string_new(NULL);
	struct terminal terminal = {.width = size % 60};
	holders_text_append_key(out, &terminal, file);
	holders_text_append_conclusions(out, &terminal, file, 0);
	assert_true(g_utf8_validate(out->str, -1, NULL));
	assert_null(strchr(out->str, '\033'));
	holders_text_append_csv(out, file);
}

FUZZ_TEST(any_holders_file_is_refused_or_shown_as_text, .seed = seed, .feed = feed, .rounds = 2000)

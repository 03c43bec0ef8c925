#include "tests/support/shown.h"

#include <stdlib.h>

static void release(void *json)
{
	json_decref(json);
}

static const char *spell(const json_t *json)
{
	return json ? testing_defer(free, json_dumps(json, JSON_INDENT(1))) : "nothing";
}

const json_t *shown_parse(struct process *command)
{
	json_error_t error;
	json_t *document = json_loads(process_expect(command, 0)->out->str, 0, &error);
	if (!document)
		testing_fail("%s, in:\n%s", error.text, command->out->str);
	return testing_defer(release, document);
}

const char *shown_text(const json_t *object, const char *member)
{
	const char *text = json_string_value(json_object_get(object, member));
	if (!text)
		testing_fail("there is no \"%s\" in %s", member, spell(object));
	return text;
}

const json_t *shown_field(const json_t *object, const char *name)
{
	const json_t *fields = json_object_get(object, "fields");
	for (size_t i = 0; i < json_array_size(fields); i++)
		if (g_str_equal(shown_text(json_array_get(fields, i), "name"), name))
			return json_array_get(fields, i);
	testing_fail("there is no field \"%s\" in %s", name, spell(object));
}

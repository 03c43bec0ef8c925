/* `show` on native objects, against gdb and against how they were built. */
#include <stdlib.h>
#include <string.h>

#include "tests/support/shown.h"
#include "tests/support/table.h"

static struct process *start_specimens(void)
{
	return process_start_target("specimens", ARGS(NULL), NULL);
}

/* The first group of the first match, or NULL. */
static const char *find(const char *pattern, const char *text)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	return g_regex_match(regex, text, 0, &match)
		       ? testing_defer(g_free, g_match_info_fetch(match, 1))
		       : NULL;
}

static const char *address_of(const struct process *target, const char *name)
{
	return find(testing_format("^%s (0x\\w+)$", name), target->out->str);
}

/* gdb rounds a real number later than we do, and writes a byte as a character too. */
static bool is_same_value(const char *ours, const char *by_gdb)
{
	static const char quoted[] = "(\".*\")", address[] = "(0x[0-9a-f]+)";
	if (g_str_equal(ours, "NULL"))
		return g_str_has_suffix(by_gdb, "0x0");
	if (find(quoted, by_gdb) || find(address, by_gdb)) {
		const char *text = find("(\".*?)(?:\\\\000)*\"(?:,|$)", by_gdb);
		const char *pointer = find(address, by_gdb), *own = find(address, ours);
		return (!text || g_str_has_prefix(ours, testing_format("%s\"", text))) &&
		       (!pointer || g_strcmp0(own, pointer) == 0 || (text && !own));
	}
	if (find("^(-?[0-9]+\\.[0-9e+-]+)$", by_gdb))
		return strlen(by_gdb) <= strlen("-0.100000001e+00")
			       ? strtof(ours, NULL) == strtof(by_gdb, NULL)
			       : strtod(ours, NULL) == strtod(by_gdb, NULL);
	return g_str_equal(ours, by_gdb) || g_strcmp0(ours, find("^([0-9]+) '\\\\", by_gdb)) == 0 ||
	       g_strcmp0(ours, find("::(\\w+)(?:[({].*)?$", by_gdb)) == 0;
}

/* The expression for gdb, from the pointer `$o`, where that is not "$o.NAME"; NULL for none. */
struct spelling {
	const char *field, *expression;
};

static const char *expression_for(const char *field, const struct spelling *spellings)
{
	for (; spellings->field; spellings++)
		if (g_str_equal(spellings->field, field))
			return spellings->expression;
	return testing_format("$o.%s", field);
}

/* Asks gdb for every field that we show. `object` has %s for the address. */
static const json_t *compare_with_gdb(struct process *target, const char *language,
				      const char *object, const struct spelling *spellings,
				      size_t field_count)
{
	testing_need_program("gdb");
	const char *address = address_of(target, "specimen");
	const json_t *shown = shown_object(target->pid_text, address);
	const json_t *fields = json_object_get(shown, "fields");
	assert_string_equal(shown_text(shown, "address"), address);
	assert_int_equal(json_array_size(fields), field_count);

	g_autoptr(GString) script = g_string_new(NULL);
	g_string_printf(script, "set language %s\nset $o = %s\n", language, object);
	g_string_replace(script, "%s", address, 1);
	for (size_t i = 0; i < field_count; i++) {
		const char *name = shown_text(json_array_get(fields, i), "name");
		const char *expression = expression_for(name, spellings);
		if (expression)
			g_string_append_printf(script, "echo \\nfield %zu=\noutput %s\n", i,
					       expression);
	}
	struct process *gdb =
		process_start(ARGS("gdb", "-q", "-nx", "-batch", "-iex", "set auto-load off",
				   "-iex", "set auto-solib-add off", "-p", target->pid_text, "-x",
				   testing_write_file(testing_scratch("script"), script->str)),
			      NULL);
	const char *answers = process_expect(gdb, 0)->out->str;
	for (size_t i = 0; i < field_count; i++) {
		const char *name = shown_text(json_array_get(fields, i), "name");
		const char *by_gdb =
			find(testing_format("^field %zu=(.*?)(?:\\[Inferior.*)?$", i), answers);
		if (expression_for(name, spellings) &&
		    !(by_gdb &&
		      is_same_value(shown_text(json_array_get(fields, i), "value"), by_gdb)))
			testing_fail("%s is %s, and by gdb %s", name, shown_value(shown, name),
				     by_gdb ?: gdb->err->str);
	}
	return shown;
}

TEST(the_fields_of_a_c_struct_are_as_gdb_prints_them)
{
	static const struct spelling spellings[] = {
		{"tail", "(char *)$o.tail"}, {"wide", NULL}, {0}};
	const json_t *shown =
		compare_with_gdb(start_specimens(), "c", "(struct specimen *)%s", spellings, 33);
	/* Some versions of gdb print so wide a number in hex. It is -2^100. */
	assert_string_equal(shown_value(shown, "wide"), "-1267650600228229401496703205376");
	assert_string_equal(shown_text(shown, "path"), "specimen → specimen");
	assert_string_equal(shown_text(shown_field(shown, "next"), "key"), "specimen");
	assert_true(g_str_has_suffix(shown_value(shown, "callback"), "puts>"));
}

TEST(the_fields_of_a_cxx_class_are_as_gdb_prints_them)
{
	static const struct spelling spellings[] = {
		{"_vptr.Named", "*(void **)$o"},
		{"name", "$o.name._M_dataplus._M_p"},
		{"note", "$o.note._M_dataplus._M_p"},
		{"amounts", "$o.amounts._M_impl._M_start"},
		{"amounts.size", "$o.amounts._M_impl._M_finish - $o.amounts._M_impl._M_start"},
		{"discounts", "$o.discounts._M_t._M_impl._M_header._M_parent"},
		{"discounts.size", "$o.discounts._M_t._M_impl._M_node_count"},
		{"address", "*(void **)&$o.address"},
		{"gift", "$o.gift._M_payload._M_payload._M_value"},
		{"coupon", NULL},
		{"readers", "$o.readers._M_i"},
		{0},
	};
	const json_t *shown =
		compare_with_gdb(process_start_target("specimens_cxx", ARGS(NULL), NULL), "c++",
				 "('shop::Order' *)%s", spellings, 16);
	assert_string_equal(shown_value(shown, "coupon"), "empty");
	assert_string_equal(shown_text(shown_field(shown, "address"), "key"), "shop::Address");
}

TEST(the_fields_of_a_rust_struct_are_as_gdb_prints_them)
{
	static const struct spelling spellings[] = {
		{"sender", NULL}, {"stops", NULL}, {"scans", "$o.scans.value.value"}, {0}};
	testing_need_program("rustc");
	const char *program = testing_scratch("specimens");
	process_expect(process_start(ARGS("rustc", "-g", "-o", program,
					  testing_source("tests/targets/specimens.rs")),
				     NULL),
		       0);
	struct process *target = process_start(ARGS(program), NULL);
	process_await_line(target, "ready");
	const json_t *shown =
		compare_with_gdb(target, "rust", "%s as *mut specimens::Parcel", spellings, 22);
	/* The way to their pointers differs from one release of Rust to the next. */
	assert_true(g_str_has_prefix(shown_value(shown, "sender"), "\"a sender's name\" at 0x"));
	const json_t *stops =
		shown_object(target->pid_text, shown_text(shown_field(shown, "stops"), "address"));
	assert_string_equal(shown_value(stops, "[2]"), "3");
}

TEST(bytes_that_only_start_like_a_string_are_all_shown)
{
	const json_t *peer = shown_object(start_specimens()->pid_text, "peer");
	assert_string_equal(shown_value(peer, "address"), "41 00 02 03");
	assert_string_equal(shown_value(peer, "host"), "\"db1\"");
}

TEST(an_untyped_block_has_its_pointers_symbols_and_text_picked_out)
{
	struct process *target = start_specimens();
	const json_t *block = shown_object(target->pid_text, address_of(target, "block"));
	assert_string_equal(shown_value(block, "+0"),
			    testing_format("%s (specimen)", address_of(target, "specimen")));
	assert_string_equal(shown_value(block, "+8"), "8812");
	assert_true(g_str_has_suffix(shown_value(block, "+16"), " <many>"));
	assert_true(g_str_has_prefix(shown_value(block, "+24"), "\"\\\"quoted\\\" name\" at 0x"));
	assert_true(g_str_has_suffix(shown_value(block, "+24"), " (2 B into char[n])"));
	assert_string_equal(shown_value(block, "+43"), "\"session:8812\"");
	assert_string_equal(shown_value(block, "+64"), "\"balance=7\"");
	assert_string_equal(shown_value(block, "+7000"), "\"SELECT 1 FROM far_inside\"");
	assert_true(json_is_true(json_object_get(block, "cut")));

	const char *inside =
		testing_format("%#lx", strtoul(shown_text(block, "address"), NULL, 0) + 3200);
	assert_string_equal(shown_value(shown_object(target->pid_text, inside), "+3200"), "400");
}

TEST(a_block_without_text_has_the_nearest_that_it_leads_to)
{
	struct process *target = start_specimens();
	const json_t *link = shown_object(target->pid_text, address_of(target, "links"));
	assert_true(g_str_has_prefix(
		shown_value(link, "nearby"),
		"\"UPDATE accounts SET balance = 0 WHERE id = 7\", 2 pointers away"));
}

TEST(no_byte_of_the_target_acts_on_a_terminal)
{
	struct process *target = start_specimens();
	for (const char *const *format = ARGS("table", "csv", "json"); *format; format++)
		for (const char *const *name = ARGS("hostile", "block"); *name; name++) {
			struct process *show =
				heapcensus("show", target->pid_text, address_of(target, *name),
					   "--format", *format, "--max-pause=20");
			const char *out = process_expect(show, 0)->out->str;
			assert_true(g_utf8_validate(out, -1, NULL));
			assert_null(find("([^\\n\\P{C}])", out));
		}
	assert_string_equal(
		shown_text(shown_object(target->pid_text, address_of(target, "hostile")), "text"),
		"\"\\x1b[2J\\x1b]0;title\\x07\\r\\x08\\x7f\\u009b\\u202e\\xff and the rest\"");
}

TEST(the_output_for_a_large_object_is_bounded)
{
	struct process *target = start_specimens();
	const char *text =
		shown_text(shown_object(target->pid_text, address_of(target, "long_text")), "text");
	assert_in_range(strlen(text), 1000, 1010);
	assert_true(g_str_has_suffix(text, "xxx\"..."));
	const json_t *vast = shown_object(target->pid_text, address_of(target, "vast"));
	assert_int_equal(json_array_size(json_object_get(vast, "fields")), 1);
	assert_true(g_str_has_prefix(shown_value(vast, "+0"), "268,43"));
}

TEST(typical_objects_are_spread_over_the_largest_path)
{
	struct process *target = start_specimens();
	const json_t *objects = shown_objects(target->pid_text, "tick");
	assert_int_equal(json_array_size(objects), 3);
	for (size_t i = 0; i < 3; i++) {
		const json_t *ticket = json_array_get(objects, i);
		assert_true(g_str_has_prefix(shown_text(ticket, "path"), "many → "));
		assert_in_range(atol(shown_value(ticket, "number")), 1400 + 1000 * i,
				1600 + 1000 * i);
	}
	objects = shown_objects(target->pid_text, "ticket", "--from", "few", "-n", "50");
	assert_int_equal(json_array_size(objects), 10);
	objects = shown_objects(target->pid_text, "ticket | few", "--by", "type,root", "-n", "1");
	assert_in_range(atol(shown_value(json_array_get(objects, 0), "number")), 0, 9);
}

TEST(a_snapshot_and_a_core_show_what_the_process_does)
{
	testing_need_program("gcore");
	struct process *target = process_start_target("specimens_cxx", ARGS(NULL), NULL);
	const char *snapshot = testing_scratch("snapshot");
	process_expect(heapcensus("snapshot", target->pid_text, "-o", snapshot, "--max-pause=20"),
		       0);
	process_expect(
		process_start(ARGS("gcore", "-o", testing_scratch("core"), target->pid_text), NULL),
		0);
	const json_t *live = shown_objects(target->pid_text, "shop::Order");
	assert_string_equal(shown_value(json_array_get(live, 0), "price"), "19.99");
	assert_true(json_equal(live, shown_objects(snapshot, "shop::Order")));
	assert_true(json_equal(
		live, shown_objects(testing_scratch(testing_format("core.%d", target->pid)),
				    "shop::Order")));
}

TEST(csv_has_a_row_for_each_field)
{
	struct process *show = heapcensus("show", start_specimens()->pid_text, "specimen",
					  "--format", "csv", "--max-pause=20");
	const struct table *table = table_parse(process_expect(show, 0)->out->str);
	assert_string_equal(table_cell(table, table_find(table, "name", "numbers"), "value"),
			    "{4, -5, 6}");
}

static void assert_show_fails(const char *source, const char *word, const char *reason)
{
	assert_contains(
		process_expect(heapcensus("show", source, word, "--max-pause=20"), 1)->err->str,
		reason);
}

TEST(what_cannot_be_shown_is_refused_with_its_cause)
{
	struct process *target = start_specimens();
	const json_t *block = shown_object(target->pid_text, address_of(target, "block"));
	assert_show_fails(target->pid_text, "0x10", "no object at 0x10: nothing is mapped there");
	assert_show_fails(target->pid_text, "0xffffffffffffffff", "nothing is mapped there");
	assert_show_fails(target->pid_text, find("(0x\\w+)", shown_value(block, "+16")),
			  "it is a part of specimens");
	assert_show_fails(target->pid_text, "tikcet", "try \"ticket\"");
	assert_show_fails(testing_scratch("."), "ticket", "never holds the heap's contents");
	assert_refused(heapcensus("show", target->pid_text), 2, "show needs a KEY or an ADDRESS");
}

#include "tests/support/testing.h"
#include "types/type_name.h"

static void assert_simplified(const char *name, const char *expected)
{
	assert_string_equal(testing_defer(g_free, type_name_simplify(name)), expected);
}

TEST(gcc_clang_and_the_demangler_come_to_one_spelling)
{
	const char *expected = "std::map<unsigned long, const char*>";
	assert_simplified("std::map<long unsigned int, char const*, std::less<long unsigned int>, "
			  "std::allocator<std::pair<long unsigned int const, char const*> > >",
			  expected);
	assert_simplified(
		"std::__1::map<unsigned long, const char *, std::__1::less<unsigned long>, "
		"std::__1::allocator<std::__1::pair<const unsigned long, const char *> > >",
		expected);
	assert_string_equal(
		testing_defer(g_free,
			      type_name_demangle("St3mapImPKcSt4lessImESaISt4pairIKmS1_EEE")),
		expected);
}

TEST(a_string_has_its_usual_name)
{
	assert_simplified(
		"std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >",
		"std::string");
}

TEST(arguments_that_are_not_the_default_stay)
{
	assert_simplified("std::set<long int, std::greater<long int>, std::allocator<long int> >",
			  "std::set<long, std::greater<long>>");
	assert_simplified("std::set<int, std::less<void>, std::allocator<int> >",
			  "std::set<int, std::less<void>>");
	assert_simplified("belong int_box<3UL, void (int, char *)>",
			  "belong int_box<3, void(int, char*)>");
}

TEST(rust_keeps_its_own_syntax)
{
	assert_simplified(
		"alloc::vec::Vec<(u8, &mut [fn(u8) -> (i8, i8); 4]), alloc::alloc::Global>",
		"alloc::vec::Vec<(u8, &mut [fn(u8) -> (i8, i8); 4])>");
}

TEST(a_nested_class_is_not_its_template)
{
	assert_true(type_name_is("std::vector<std::pair<int, int>>", "std::vector"));
	assert_false(type_name_is("std::vector<int>::iterator<int>", "std::vector"));
	assert_false(type_name_is("std::vectors<int>", "std::vector"));
	assert_string_equal(type_name_last_part("a::b<c::d>::e<f::g>"), "e<f::g>");
}

TEST(unbalanced_brackets_are_no_trouble)
{
	assert_simplified("a<b<c", "a<b<c>>");
	assert_simplified("a>b[abi:", "a>b");
}

TEST(libraries_lose_their_defaults_and_inline_namespaces)
{
	assert_simplified(
		"absl::lts_20220623::flat_hash_map<long int, Item, "
		"absl::lts_20220623::hash_internal::Hash<long int>, std::equal_to<long int>, "
		"std::allocator<std::pair<long int const, Item> > >",
		"absl::flat_hash_map<long, Item>");
	assert_simplified("boost::container::map<int, Item, std::less<int>, void, void>",
			  "boost::container::map<int, Item>");
	assert_simplified("boost::unordered::unordered_set<int, boost::hash<int> >",
			  "boost::unordered_set<int>");
	assert_simplified("_GList", "GList");
}

TEST(an_allocator_is_dropped_and_a_value_of_such_a_name_is_not)
{
	assert_simplified("std::list<Item, my::PoolAllocator<Item> >", "std::list<Item>");
	assert_simplified("std::vector<int, std::pmr::polymorphic_allocator<int> >",
			  "std::pmr::vector<int>");
	assert_simplified("std::map<int, my::PoolAllocator<int>, std::less<int>, "
			  "std::allocator<std::pair<int const, my::PoolAllocator<int> > > >",
			  "std::map<int, my::PoolAllocator<int>>");
}

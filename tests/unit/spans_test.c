/* The recorder on a clock that moves only when told, read back by the daemon's own reader. */
#include <pthread.h>
#include <stdatomic.h>

#include "census/span_totals.h"
#include "stub/inside/bell.h"
#include "stub/inside/own_memory.h"
#include "stub/spans/collector.h"
#include "stub/spans/span_clock.h"
#include "stub/spans/thread_buffers.h"
#include "tests/support/testing.h"

#define MS UINT64_C(1000000)

const struct span_clock_scale *_Atomic span_clock_scale;
static _Atomic uint64_t now_ns = 1;
static GString *censuses;
static struct trace_reader *reader;
static struct span_totals *totals;
static uint64_t events;
static bool wants_open;

uint64_t span_clock_ask_kernel(void)
{
	return now_ns;
}

static void pass(uint64_t ms)
{
	now_ns += ms * MS;
}

int heapcensus_census(const char *label)
{
	g_string_append_printf(censuses, "%s;", label);
	pass(1000);
	return 0;
}

bool own_memory_add(const void *start G_GNUC_UNUSED, size_t size G_GNUC_UNUSED)
{
	return true;
}

void own_memory_remove(const void *start G_GNUC_UNUSED)
{
}

void bell_ring(void)
{
}

static void visit(void *context G_GNUC_UNUSED, const struct trace_item *item)
{
	events += item->kind == TRACE_SPAN;
	span_totals_add(totals, item);
}

static bool has_room(void)
{
	return true;
}

static void take(const void *batch, size_t size)
{
	assert_int_equal(trace_reader_feed(reader, batch, size), size);
}

static void collect(void)
{
	assert_true(collector_run(&(struct collector_sink){
		.has_room = has_room, .take = take, .wants_open = wants_open}));
}

static void begin_test(void)
{
	totals = testing_defer((GDestroyNotify)span_totals_destroy, span_totals_create());
	reader = testing_defer((GDestroyNotify)trace_reader_destroy,
			       trace_reader_create(visit, NULL));
	events = 0;
	wants_open = false;
	collector_restart();
	heapcensus_switch(NULL, NULL, true);
}

/* Of all threads, since the sample began. */
static struct trace_totals totals_of(const char *name)
{
	collect();
	struct trace_totals sum = {0};
	for (unsigned i = 0; i < totals->rows->len; i++) {
		const struct span_row *row = totals->rows->pdata[i];
		if (!g_str_equal(row->site->name, name))
			continue;
		struct trace_totals before = sum;
		sum = row->totals;
		sum.count += before.count;
		sum.amount += before.amount;
	}
	return sum;
}

#define assert_times(name, calls, self_ms, total_ms, wall_ms)                                      \
	do {                                                                                       \
		struct trace_totals found = totals_of(name);                                       \
		assert_int_equal(found.count, calls);                                              \
		assert_int_equal(found.self_ns, (self_ms)*MS);                                     \
		assert_int_equal(found.total_ns, (total_ms)*MS);                                   \
		assert_int_equal(found.wall_ns, (wall_ms)*MS);                                     \
	} while (0)

static void work(const char *name, uint64_t ms)
{
	heapcensus_span span = heapcensus_begin("test", name);
	pass(ms);
	heapcensus_end(span);
}

TEST(nested_spans_have_exact_times)
{
	begin_test();
	{
		HEAPCENSUS_SCOPE("test", "outer");
		pass(5);
		work("inner", 7);
		HEAPCENSUS_SCOPE("test", "rest");
		work("inner", 2);
		pass(1);
	}
	assert_times("outer", 1, 5, 15, 15);
	assert_times("rest", 1, 1, 3, 3);
	assert_times("inner", 2, 9, 9, 9);
	assert_int_equal(totals_of("inner").min_ns, 2 * MS);
	assert_int_equal(totals_of("inner").max_ns, 7 * MS);

	span_totals_begin_sample(totals);
	work("inner", 4);
	assert_times("outer", 0, 0, 0, 0);
	assert_times("inner", 1, 4, 4, 4);
	assert_int_equal(totals_of("inner").min_ns, 4 * MS);
	assert_int_equal(totals_of("inner").max_ns, 4 * MS);
}

TEST(a_long_span_is_shared_out_among_the_samples_that_it_crosses)
{
	begin_test();
	wants_open = true;
	heapcensus_span phase = heapcensus_begin("test", "phase");
	pass(10);
	work("step", 5);
	heapcensus_span step = heapcensus_begin("test", "step");
	pass(2);
	assert_times("phase", 0, 10, 17, 17);
	assert_times("step", 1, 7, 7, 7);

	span_totals_begin_sample(totals);
	pass(1);
	heapcensus_end(step);
	pass(20);
	assert_times("phase", 0, 20, 21, 21);
	assert_times("step", 1, 1, 1, 1);

	span_totals_begin_sample(totals);
	pass(4);
	heapcensus_end(phase);
	assert_times("phase", 1, 4, 4, 4);
	assert_int_equal(totals_of("phase").min_ns, 42 * MS);
	assert_int_equal(totals_of("phase").max_ns, 42 * MS);
}

static void *run_child(void *task)
{
	heapcensus_task_run(*(heapcensus_task *)task);
	pass(25);
	heapcensus_task_finish(*(heapcensus_task *)task);
	return NULL;
}

static void run_elsewhere(void *(*function)(void *), void *argument)
{
	pthread_t thread;
	assert_int_equal(pthread_create(&thread, NULL, function, argument), 0);
	pthread_join(thread, NULL);
}

enum child_place {
	AFTER_THE_PAUSE,
	ON_ANOTHER_THREAD,
	INSIDE_THE_TURN,
};

static void check_parent_and_child(enum child_place place)
{
	begin_test();
	heapcensus_task parent, child;
	HEAPCENSUS_TASK(parent, "test", "parent");
	for (int round = 0; round < 2; round++) {
		pass(40);
		heapcensus_task_run(parent);
		HEAPCENSUS_TASK(child, "test", "child");
		if (place == INSIDE_THE_TURN)
			run_child(&child);
		heapcensus_task_pause(parent, child);
		if (place == AFTER_THE_PAUSE)
			run_child(&child);
		if (place == ON_ANOTHER_THREAD)
			run_elsewhere(run_child, &child);
		heapcensus_task_run(parent);
		pass(50);
		heapcensus_task_pause(parent, 0);
	}
	heapcensus_task_finish(parent);
	assert_times("parent", 1, 100, 150, 230);
	assert_int_equal(totals_of("child").count, 2);
	assert_int_equal(totals_of("child").max_ns, 25 * MS);
	assert_int_equal(totals->losses.errors, 0);
}

TEST(an_awaited_child_counts_in_its_parents_total)
{
	check_parent_and_child(AFTER_THE_PAUSE);
}

TEST(a_child_may_run_on_another_thread)
{
	check_parent_and_child(ON_ANOTHER_THREAD);
}

TEST(a_child_inside_its_parents_turn_counts_once)
{
	check_parent_and_child(INSIDE_THE_TURN);
}

TEST(a_child_that_starts_inside_the_turn_and_ends_outside_counts_once)
{
	begin_test();
	heapcensus_task parent = heapcensus_task_create("test", "parent");
	heapcensus_task child = heapcensus_task_create("test", "child");
	heapcensus_task_run(parent);
	pass(1);
	heapcensus_task_run(child);
	pass(10);
	heapcensus_task_pause(child, 0);
	heapcensus_task_pause(parent, child);
	pass(100);
	run_child(&child);
	heapcensus_task_finish(parent);
	assert_times("child", 1, 35, 35, 136);
	assert_times("parent", 1, 1, 36, 136);
}

TEST(a_child_that_finished_elsewhere_before_the_wait_still_counts)
{
	begin_test();
	heapcensus_task parent = heapcensus_task_create("test", "parent");
	heapcensus_task child = heapcensus_task_create("test", "child");
	run_elsewhere(run_child, &child);
	heapcensus_task_run(parent);
	pass(3);
	heapcensus_task_pause(parent, child);
	heapcensus_task_pause(parent, child);
	heapcensus_task_finish(parent);
	assert_times("parent", 1, 3, 28, 28);
}

TEST(sampled_calls_are_scaled_and_marked)
{
	begin_test();
	for (int i = 0; i < 100; i++) {
		HEAPCENSUS_SCOPE("test", "outer");
		pass(1);
		HEAPCENSUS_NAMED_SCOPE(span, "test", "sampled", .every = 10, .unit = "rows");
		heapcensus_count(span, 3);
		pass(2);
		work("leaf", 4);
	}
	assert_times("sampled", 100, 200, 600, 600);
	assert_times("outer", 100, 100, 700, 700);
	assert_int_equal(totals_of("sampled").amount, 300);
	assert_true(totals_of("sampled").is_estimate && totals_of("outer").is_estimate);
	assert_false(totals_of("leaf").is_estimate);
	assert_int_equal(events, 210);
}

TEST(short_calls_are_left_to_their_parent)
{
	begin_test();
	heapcensus_span outer = heapcensus_begin("test", "outer");
	for (int ms = 1; ms <= 4; ms++) {
		HEAPCENSUS_SCOPE("test", "slow", .min_us = 3000);
		pass(ms);
	}
	heapcensus_end(outer);
	assert_times("slow", 2, 7, 7, 7);
	assert_times("outer", 1, 3, 10, 10);
}

TEST(the_censuses_of_a_scope_are_not_part_of_its_time)
{
	begin_test();
	censuses = g_string_new(NULL);
	{
		HEAPCENSUS_SCOPE("test", "load", .census = 1);
		pass(2);
	}
	assert_string_equal(testing_defer(g_free, g_string_free(censuses, FALSE)),
			    "before load;after load;");
	assert_times("load", 1, 2, 2, 2);
}

TEST(totals_stay_right_when_the_ring_overflows)
{
	begin_test();
	for (int i = 0; i < 20000; i++)
		work("many", 1);
	assert_times("many", 20000, 20000, 20000, 20000);
	assert_true(totals->losses.dropped > 0);
	assert_int_equal(events + totals->losses.dropped, 20000);
}

TEST(misuse_is_counted_and_harms_nothing)
{
	begin_test();
	heapcensus_span outer = heapcensus_begin("test", "outer");
	heapcensus_span inner = heapcensus_begin("test", "inner");
	heapcensus_end(inner);
	heapcensus_task task = heapcensus_task_create("test", "task");
	heapcensus_task_finish(task);
	heapcensus_end(0);

	heapcensus_end(inner);
	heapcensus_end(12345678);
	heapcensus_task_finish(task);
	heapcensus_task_run(outer);
	heapcensus_begin("test", "left by longjmp");
	pass(6);
	heapcensus_end(outer);
	assert_times("outer", 1, 6, 6, 6);
	assert_int_equal(totals->losses.errors, 5);
}

static void recurse(int depth) // NOLINT(misc-no-recursion)
{
	HEAPCENSUS_SCOPE("test", "deep");
	if (depth > 1)
		recurse(depth - 1);
}

TEST(spans_nested_too_deep_are_counted_as_untimed)
{
	begin_test();
	recurse(BUFFER_MAX_DEPTH + 7);
	assert_int_equal(totals_of("deep").count, BUFFER_MAX_DEPTH);
	assert_int_equal(totals->losses.untimed, 7);
}

TEST(the_latest_switch_that_fits_decides)
{
	begin_test();
	assert_true(sites_switch_by_text("off,test,-test/b"));
	work("a", 1);
	work("b", 1);
	heapcensus_end(heapcensus_begin("other", "c"));
	heapcensus_switch(NULL, "b", true);
	heapcensus_switch("test", "a", false);
	work("a", 10);
	work("b", 10);
	assert_times("a", 1, 1, 1, 1);
	assert_times("b", 1, 10, 10, 10);
	assert_times("c", 0, 0, 0, 0);
}

static void *record_many(void *count)
{
	for (size_t i = 0; i < GPOINTER_TO_SIZE(count); i++) {
		HEAPCENSUS_NAMED_SCOPE(span, "test", "busy");
		heapcensus_count(span, 2);
	}
	return NULL;
}

TEST(short_lived_threads_lose_nothing_and_share_buffers)
{
	begin_test();
	for (int i = 0; i < 200; i++)
		run_elsewhere(record_many, GSIZE_TO_POINTER(3));
	assert_null(thread_buffers_at(127));
	assert_int_equal(totals_of("busy").count, 600);
	assert_int_equal(events, 600);
}

TEST(collecting_while_threads_record_loses_no_call)
{
	begin_test();
	pthread_t threads[3];
	for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
		pthread_create(&threads[i], NULL, record_many, GSIZE_TO_POINTER(50000));
	for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
		do {
			struct trace_totals so_far = totals_of("busy");
			assert_int_equal(so_far.amount, 2 * so_far.count);
		} while (pthread_tryjoin_np(threads[i], NULL) != 0);
	}
	assert_int_equal(totals_of("busy").count, 150000);
	assert_int_equal(events + totals->losses.dropped, 150000);
}

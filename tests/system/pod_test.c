/* Memory limits as a pod has them: one above two containers, each of which sees only itself. */
#include <string.h>
#include <unistd.h>

#include "tests/support/cgroup.h"
#include "tests/support/talker.h"

#define SPILLING "memory is short"

struct pod {
	const char *app, *debug;
	struct subject target;
};

/* The target holds 96 MiB. */
static struct pod start_pod(long pod_mib, long app_mib, long debug_mib)
{
	const char *top = cgroup_create(NULL, pod_mib);
	struct pod pod = {cgroup_create(top, app_mib), cgroup_create(top, debug_mib), {0}};
	struct process *process = process_start(
		cgroup_contained_command(pod.app,
					 ARGS(testing_built("tests/targets/puppet"), "fill 96")),
		NULL);
	process_await_line(process, "ready");
	pod.target = (struct subject){process, process->pid, NULL};
	return pod;
}

static const char *const *stub_in(const char *container, struct pod pod)
{
	return cgroup_contained_command(
		container, ARGS(testing_built("heapcensus-stub"), pod.target.process->pid_text));
}

static struct process *census_from_debug_container(struct pod pod, const char *pause)
{
	return process_finish(process_start(
		cgroup_contained_command(pod.debug, ARGS(testing_built("heapcensus"), "census",
							 pod.target.process->pid_text, "--pause",
							 pause, "--max-pause", "20")),
		NULL));
}

static long oom_score_of(pid_t pid)
{
	return g_ascii_strtoll(testing_read_file(testing_format("/proc/%d/oom_score_adj", pid)),
			       NULL, 10);
}

TEST(a_copy_from_a_debug_container_counts_against_the_targets_limit)
{
	struct pod pod = start_pod(160, 160, 0);
	struct talker *talker = talker_open_command(stub_in(pod.debug, pod));
	assert_int_equal(talker_settle(talker)->memory_limit, 160 * MIB);
	talker_expect_refusal(talker, talker_usual_capture(METHOD(COPY)), CAUSE(SKIPPED),
			      "a copy needs 104 MiB");
	talker_capture(talker, METHOD(FORK));
	subject_finish(pod.target);
}

TEST(so_does_the_image_of_a_daemon_there)
{
	struct pod pod = start_pod(160, 160, 0);
	const struct process *census = census_from_debug_container(pod, "fork");
	assert_int_equal(census->status, 0);
	assert_contains(census->err->str, SPILLING);
	subject_finish(pod.target);
}

TEST(a_container_with_a_limit_of_its_own_has_that_room)
{
	struct pod pod = start_pod(448, 128, 320);
	assert_contains(process_expect(census_from_debug_container(pod, "copy"), 0)->out->str,
			"(copy)");
	subject_finish(pod.target);
}

TEST(a_stub_in_a_container_finds_the_limit_of_a_target_on_the_host)
{
	const char *service = cgroup_create(cgroup_create(NULL, 64), 0);
	const char *container = cgroup_create(NULL, 0);
	struct pod pod = {.target = puppet_start(OUTSIDE, testing_format("join_cgroup %s",
									 cgroup_members(service)))};
	struct talker *talker = talker_open_command(stub_in(container, pod));
	assert_int_equal(talker_settle(talker)->memory_limit, 64 * MIB);
	subject_finish(pod.target);
}

/*
 * Version 1 shows the pod's limit, so a copy is refused and an image is spilled. In version 2 one
 * of ours is killed.
 */
TEST(a_limit_on_the_pod_alone_never_costs_the_target)
{
	const char *const pauses[] = {"copy", "fork"};
	struct pod pod = start_pod(160, 0, 0);
	for (size_t i = 0; i < G_N_ELEMENTS(pauses); i++) {
		const struct process *census = census_from_debug_container(pod, pauses[i]);
		assert_true(census->status != 0 || strstr(census->err->str, SPILLING));
		assert_int_equal(subject_ask(pod.target, "count_changed_words"), 0);
	}
}

TEST(no_copy_is_made_unasked_under_a_hidden_limit_if_the_target_could_be_the_victim)
{
	if (cgroup_is_version_1())
		testing_skip("version 1 of cgroups hides no limit");
	struct pod pod = start_pod(320, 0, 0);
	subject_ask(pod.target, "fill_unforked 32");
	struct talker *talker = talker_open_command(stub_in(pod.debug, pod));
	talker_capture(talker, METHOD(AUTO));
	cgroup_set(testing_format("/proc/%d", pod.target.pid), "oom_score_adj", 900);
	talker_expect_refusal(talker, talker_usual_capture(METHOD(AUTO)), CAUSE(SKIPPED),
			      "cannot be seen");
	talker_capture(talker, METHOD(COPY));
	subject_finish(pod.target);
}

TEST_BOTH_STUBS(the_child_is_ended_before_the_target_is_throttled)
{
	if (cgroup_is_version_1())
		testing_skip("version 1 of cgroups has no memory.high");
	const char *cgroup = cgroup_create(NULL, 0);
	cgroup_set(cgroup, "memory.high", 128 * MIB);
	struct subject puppet =
		puppet_start(kind, testing_format("join_cgroup %s", cgroup_members(cgroup)),
			     "fill_small_pages 96");
	struct talker *talker = talker_open(puppet);
	assert_int_equal(talker_settle(talker)->memory_limit, 128 * MIB);
	struct picture *picture = talker_begin(talker, talker_usual_capture(METHOD(FORK)));
	subject_ask(puppet, "refill 1");
	assert_non_null(talker_read_on(talker, picture)->failure);
	assert_contains(picture->failure->message, "memory ran low");
	assert_contains(testing_read_file(testing_format("%s/memory.events", cgroup)),
			"\nhigh 0\n");
	subject_finish(puppet);
}

TEST_BOTH_STUBS(our_processes_are_the_oom_killers_first_choice)
{
	struct subject puppet = puppet_start(kind, "fill 16");
	struct talker *talker = talker_open(puppet);
	struct picture *picture = talker_begin(talker, talker_usual_capture(METHOD(FORK)));
	assert_int_equal(oom_score_of(subject_children(puppet.pid).last_living), 1000);
	if (talker->stub)
		assert_int_equal(oom_score_of(talker->stub->pid), 1000);
	assert_int_equal(oom_score_of(puppet.pid), oom_score_of(getpid()));
	talker_read_on(talker, picture);
	subject_finish(puppet);
}

TEST(so_is_the_daemon_but_not_a_command_that_it_runs)
{
	struct process *run = process_start_heapcensus(ARGS("run", "-i", "off", "--max-pause", "20",
							    "-o", testing_scratch("run"), "--",
							    testing_built("tests/targets/puppet")));
	process_await_line(run, "ready");
	AWAIT(oom_score_of(run->pid) == 1000);
	pid_t command = (pid_t)subject_ask((struct subject){.process = run}, "pid");
	assert_int_equal(oom_score_of(command), oom_score_of(getpid()));
	process_expect(process_finish(run), 0);
}

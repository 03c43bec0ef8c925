#include "stub/method.h"

#include "stub/guard.h"
#include "stub/pages.h"
#include "stub/proc.h"

/* Up to this size a copy is as quick as a fork, and asks less of the target. */
#define SMALL_HEAP (2 * MIB)
#define LARGEST_SHARED_COPY (2 * MIB)

/* Of a quick machine, so that nothing is refused untried that might fit. */
#define COPY_BYTES_PER_NS 5
#define FORK_NS_PER_PAGE 15

/* A child's page tables take 8 bytes per page, and as much again is allowed for gaps. */
#define FORK_BYTES_PER_PAGE 16

/* A fork of fewer pages is mostly fixed costs. */
#define LEAST_TELLING_PAGES 32768
#define FORK_MEMORY (600 * SECONDS)

/* The best of late, so that a moment of load does not end all sampling. */
static struct {
	uint64_t ns_per_page, expiry;
	unsigned forks; /* since the figure last expired */
} measured;

void method_note_fork(const struct method *method, uint64_t duration)
{
	if (method->forked_pages < LEAST_TELLING_PAGES)
		return;
	uint64_t ns_per_page = MAX(duration / method->forked_pages, 1);
	measured.forks = clock_now() > measured.expiry ? 1 : measured.forks + 1;
	if (measured.forks == 1 || ns_per_page <= measured.ns_per_page) {
		measured.ns_per_page = ns_per_page;
		measured.expiry = clock_now() + FORK_MEMORY;
	}
}

/* One fork alone may have been slow by chance. */
static uint64_t fork_ns_per_page(void)
{
	if (clock_now() > measured.expiry)
		return FORK_NS_PER_PAGE;
	return measured.forks > 1 ? measured.ns_per_page
				  : MIN(measured.ns_per_page, FORK_NS_PER_PAGE);
}

bool method_is_ours(const struct area *area)
{
	return side_is_inside && scratch_holds(area->range.start);
}

static bool is_unforked(const struct area *area)
{
	return area->details.not_forked || area->details.wiped_on_fork;
}

bool method_copies_beside_fork(const struct method *method, const struct area *area)
{
	/* Shared memory goes on changing in the child. Much of it is not worth a long pause. */
	return !method_is_ours(area) &&
	       (is_unforked(area) ||
		(area->shared && area->writable && method->shared_bytes <= LARGEST_SHARED_COPY));
}

uint64_t method_bytes_to_copy(const struct method *method)
{
	if (!method->forks)
		return method->copy_bytes;
	return method->unforked_bytes +
	       (method->shared_bytes <= LARGEST_SHARED_COPY ? method->shared_bytes : 0);
}

/* Returns what stands in a fork's way among the mappings, or NULL. */
static const char *weigh(struct method *method)
{
	const char *obstacle = NULL;
	uint64_t committed = 0;
	FOR_EACH (area, &method->order.survey->areas) {
		if (method_is_ours(area))
			continue;
		uint64_t bytes = pages_estimate(area);
		method->copy_bytes += bytes;
		if (is_unforked(area))
			method->unforked_bytes += bytes;
		else if (area->shared)
			method->shared_bytes += bytes;
		else
			method->forked_pages +=
				(area->details.anonymous - area->details.huge) / PAGE_BYTES;
		if (area->writable && !area->shared)
			committed += range_size(area->range);
		if (area->details.has_userfault)
			obstacle =
				"it uses userfaultfd, which could make a fork wait for a paused thread";
	}
	if (headroom_to_commit(&method->limits) / 2 < committed)
		obstacle =
			"strict overcommit (vm.overcommit_memory is 2) leaves no room for a fork";
	return obstacle;
}

static uint64_t in_mib(uint64_t bytes)
{
	return (bytes + MIB / 2) / MIB;
}

static const char *way_out(const struct method *method, const char *otherwise)
{
	const char *line = method->obstacle ? scratch_format("%s. There is no fork because %s",
							     otherwise, method->obstacle)
					    : scratch_format("%s, or use --pause auto", otherwise);
	return line && (method->obstacle || method->wish == WIRE__METHOD__COPY) ? line : otherwise;
}

bool method_fail_slow_copy(const struct method *method, struct failure *failure)
{
	return failure_set(failure, FAILURE_SKIPPED,
			   "copying %lu MiB would pause the target for more than %lu ms; %s",
			   in_mib(method_bytes_to_copy(method)), method->ceiling / MILLISECONDS,
			   way_out(method, "raise --max-pause"));
}

/* Under a hidden limit, a large copy is safe only if reaching that limit would end the stub. */
static bool check_hidden_limit(const struct method *method, uint64_t bytes, struct failure *failure)
{
	if (bytes <= GUARD_LEAST_HEADROOM || method->wish == WIRE__METHOD__COPY ||
	    (!side_is_inside && headroom_is_victim(&method->limits)))
		return true;
	return failure_set(
		failure, FAILURE_SKIPPED,
		"a copy needs %lu MiB of memory, and a limit above the target's container cannot be seen from here; %s",
		in_mib(bytes),
		way_out(method,
			"give the container a limit, or use --pause copy if there is room"));
}

static bool check_copy(const struct method *method, struct failure *failure)
{
	uint64_t bytes = method_bytes_to_copy(method);
	if (bytes / COPY_BYTES_PER_NS > method->ceiling)
		return method_fail_slow_copy(method, failure);
	/* The copy is in the stub's own memory, which from outside may be another cgroup's. */
	struct headroom room =
		side_is_inside ? method->headroom : headroom_measure_own(&method->limits);
	if (room.bytes >= bytes + MIN(bytes, GUARD_LEAST_HEADROOM))
		return !room.is_unknown || check_hidden_limit(method, bytes, failure);
	return failure_set(failure, FAILURE_SKIPPED,
			   "a copy needs %lu MiB of memory and only %lu MiB is left; %s",
			   in_mib(bytes + MIN(bytes, GUARD_LEAST_HEADROOM)), in_mib(room.bytes),
			   way_out(method, "raise the memory limit"));
}

static bool check_fork(const struct method *method, struct failure *failure)
{
	uint64_t needed = method->forked_pages * FORK_BYTES_PER_PAGE + GUARD_LEAST_HEADROOM;
	if (method->headroom.bytes < needed)
		return failure_set(
			failure, FAILURE_SKIPPED,
			"a fork needs %lu MiB of memory and only %lu MiB is left; raise the target's memory limit, or free some",
			in_mib(needed), in_mib(method->headroom.bytes));
	uint64_t duration = method->forked_pages * fork_ns_per_page();
	if (duration > method->ceiling)
		return failure_set(
			failure, FAILURE_SKIPPED,
			"a fork would pause the target for about %lu ms; raise --max-pause above that",
			duration / MILLISECONDS + 1);
	return true;
}

bool method_fall_back(struct method *method, const char *obstacle, struct failure *failure)
{
	method->forks = false;
	method->obstacle = obstacle;
	return check_copy(method, failure);
}

bool method_choose(struct method *method, struct failure *failure)
{
	headroom_locate(&method->limits, "/proc", proc_live_thread(method->order.pid));
	method->headroom = headroom_measure(&method->limits);
	const char *obstacle = weigh(method);
	method->order.is_forced = method->wish == WIRE__METHOD__FORK;
	if (method->wish == WIRE__METHOD__COPY ||
	    (!method->order.is_forced && method->copy_bytes <= SMALL_HEAP))
		return check_copy(method, failure);
	if (!obstacle)
		obstacle = side_prepare_fork(&method->order);
	if (obstacle)
		return method_fall_back(method, obstacle, failure);
	method->forks = true;
	return check_fork(method, failure) && check_copy(method, failure);
}

char *method_advice(const struct method *method)
{
	uint64_t limit = method->headroom.limit;
	if (method->obstacle || method->wish == WIRE__METHOD__COPY) {
		uint64_t largest = method->ceiling * COPY_BYTES_PER_NS / 2;
		if (side_is_inside && limit)
			largest = MIN(largest, limit / 2);
		return scratch_format(
			"the target is paused for a whole copy, so samples will stop above about %lu MiB. There is no fork because %s",
			in_mib(largest), method->obstacle ? method->obstacle : "of --pause copy");
	}
	/* A limit that is far away is not worth a line. */
	uint64_t margin = GUARD_LEAST_HEADROOM + limit / PAGE_BYTES * FORK_BYTES_PER_PAGE;
	if (limit > margin && method->headroom.bytes < limit / 2 && method->copy_bytes > limit / 4)
		return scratch_format(
			"the target's memory limit is %lu MiB, so samples will stop above about %lu MiB, or sooner if heapcensus itself runs under that limit",
			in_mib(limit), in_mib(limit - margin));
	if (method->forked_pages * fork_ns_per_page() > method->ceiling / 2)
		return scratch_copy_text(
			"a fork takes over half of --max-pause, so samples will stop before the heap has doubled; raise it");
	return NULL;
}

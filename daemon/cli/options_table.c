#include "cli/options_table.h"

#include "base/spill.h"
#include "run/tripwire.h"

#define FIELD(name) offsetof(struct options, name)

static bool check_by(const char *text, GError **error)
{
	struct group_by by;
	return group_by_parse(text, &by, error);
}

// clang-format off
const struct option_row options_table[] = {
	{"interval", 'i', FOR_RUNS, OPTION_TIME, FIELD(interval_ns), "TIME|off", "10s", "1ms", "8760h",
	 .help = "the time from the start of one sample to the start of the next; with off, samples after the first are taken only when the program or the page asks"},
	{"count", 'n', FOR_RUNS, OPTION_COUNT, FIELD(count), "N", .min = "1",
	 .help = "stop after this many samples"},
	{"duration", 0, FOR_RUNS, OPTION_TIME, FIELD(duration_ns), "TIME", .min = "1ms",
	 .help = "stop after this time"},
	{"follow", 0, FOR_ATTACH, OPTION_FLAG, FIELD(follow),
	 .help = "when a target that was given by its name or its socket ends, wait for it to start again and go on"},
	{"tree", 0, FOR_COUNTING | FOR_WHY | FOR_MEMORY, OPTION_FLAG, FIELD(tree),
	 .help = "the process and all its descendants, as they come and go"},
	{"snapshot-above", 0, FOR_RUNS, OPTION_TEXT, FIELD(snapshot_above), "SIZE|N%", .check = tripwire_check_option,
	 .help = "save one snapshot beside the folder, at the first sample whose RSS is past this size or this share of the cgroup's limit"},
	{"output", 'o', FOR_RUNS, OPTION_PATH, FIELD(output), "DIR",
	 .help = "the run's folder, in which %t stands for the start time (default: heapcensus-NAME-PID-TIME)"},
	{"output", 'o', FOR_SNAPSHOT | FOR_EXPORT, OPTION_PATH, FIELD(output), "FILE",
	 .help = "the file to write"},
	{"http", 0, FOR_RUNS, OPTION_TEXT, FIELD(http), "[HOST:]PORT|off",
	 .help = "where to serve the page (default: a free port on loopback if standard error is a terminal, else off)"},
	{"http", 0, FOR_VIEW, OPTION_TEXT, FIELD(http), "[HOST:]PORT",
	 .help = "where to serve the page (default: a free port on loopback)"},

	{"by", 0, FOR_ANALYSING, OPTION_TEXTS, FIELD(by), "FIELD[,FIELD...]", .check = check_by,
	 .help = "what to group objects by: type (the default), type2, holder, root, size, evidence, source or process; a run always has type and type2, and each --by adds a census to those"},
	{"from", 0, FOR_ANALYSING, OPTION_TEXTS, FIELD(selection.from), "ROOT",
	 .help = "count only what this reaches: a global, a thread's id or name, an address, or a root that the program named; may be repeated"},
	{"unreachable", 0, FOR_ANALYSING, OPTION_FLAG, FIELD(selection.unreachable),
	 .help = "count only what no root reaches; with --by root, under the head of each lost structure or cycle"},
	{"match", 0, FOR_ANALYSING, OPTION_TEXT, FIELD(selection.match), "REGEX", .check = selection_check_pattern,
	 .help = "count only the objects whose key or type matches"},
	{"exclude", 0, FOR_ANALYSING, OPTION_TEXT, FIELD(selection.exclude), "REGEX", .check = selection_check_pattern,
	 .help = "leave out the objects whose key or type matches"},
	{"retained", 0, FOR_ANALYSING & ~(FOR_DIFF | FOR_SHOW), OPTION_FLAG, FIELD(selection.retained),
	 .help = "also tell how many bytes each key's objects alone keep alive"},
	{"duplicates", 0, FOR_CENSUS, OPTION_FLAG, FIELD(duplicates),
	 .help = "list the strings and buffers with equal contents, by the bytes that sharing them would save"},
	{"count", 'n', FOR_SHOW, OPTION_COUNT, FIELD(shown_count), "N", "3", "1", "1000",
	 .help = "how many objects of the key to show"},
	{"top", 0, FOR_MEMORY, OPTION_COUNT, FIELD(top), "N", .max = "1000000000",
	 .help = "how many keys of each part to show in a table; 0 for all (default: 5)"},
	{"top", 0, FOR_WHY, OPTION_COUNT, FIELD(top), "N", .max = "1000000000",
	 .help = "how many paths to show; 0 for all (default: 10 in a table, otherwise all)"},
	{"top", 0, FOR_COUNTING, OPTION_COUNT, FIELD(top), "N", .max = "1000000000",
	 .help = "how many keys to show or to keep in the history; 0 for all (default: 20 in a table, 200 in a history, otherwise all)"},
	{"format", 0, FOR_CENSUS, OPTION_CHOICE, FIELD(format), "table|csv|json|ghc-debug", "table",
	 .help = "how to print the census"},
	{"format", 0, FOR_MEMORY | FOR_DIFF | FOR_WHY | FOR_SHOW, OPTION_CHOICE, FIELD(format), "table|csv|json", "table",
	 .help = "how to print the result"},
	{"format", 0, FOR_EXPORT, OPTION_TEXT, FIELD(export_format), "hp|pprof|trace|html",
	 .help = "the format to write"},
	{"fail-above", 0, FOR_DIFF, OPTION_SIZE, FIELD(fail_above), "SIZE",
	 .help = "end with status 3 if the heap grew by more than this"},
	{"fail-above-count", 0, FOR_DIFF, OPTION_COUNT, FIELD(fail_above_count), "N",
	 .help = "end with status 3 if the heap grew by more than this many objects"},
	{"fail-above-key", 0, FOR_DIFF, OPTION_SIZE, FIELD(fail_above_key), "SIZE",
	 .help = "end with status 3 if any one key grew by more than this, whatever else shrank"},
	{"fail-above-rss", 0, FOR_DIFF, OPTION_SIZE, FIELD(fail_above_rss), "SIZE",
	 .help = "end with status 3 if resident memory, files aside, grew by more than this"},

	{"hints", 0, FOR_ANALYSING | FOR_HINTS, OPTION_PATH, FIELD(hints), "FILE",
	 .help = "types that the debug information cannot know, such as what a void * points to; none turns off those that come with heapcensus"},
	{"debug-dir", 0, FOR_CAPTURING, OPTION_PATHS, FIELD(debug_dirs), "PATH",
	 .help = "a debug file, or a folder to search for them by build-id; may be repeated"},
	{"jobs", 'j', FOR_ANALYSING | FOR_HINTS, OPTION_COUNT, FIELD(jobs), "N", .min = "1", .max = "256",
	 .help = "how many threads analyse (default: one for each processor)"},
	{"memory", 0, FOR_CAPTURING, OPTION_SIZE, FIELD(memory), "SIZE", .min = "32M",
	 .help = "the most anonymous memory that heapcensus may hold; the rest goes to files (default: what its host and cgroup have left)"},
	{"spill-dir", 0, FOR_CAPTURING, OPTION_PATH, FIELD(spill_dir), "DIR", .check = spill_check_folder,
	 .help = "a folder on a disk, for what does not fit in memory; its files have no names (default: ~/.cache/heapcensus)"},

	{"pause", 0, FOR_CAPTURING, OPTION_CHOICE, FIELD(pause), "auto|fork|copy", "auto",
	 .help = "how the image is taken: from a copy-on-write child, or by copying while the target is stopped"},
	{"max-pause", 0, FOR_CAPTURING, OPTION_TIME, FIELD(max_pause_ns), "TIME", "250ms", "1us", "1h",
	 .help = "the longest that the target may be stopped; a sample that needs longer is skipped"},
	{"no-major-gc", 0, FOR_CAPTURING, OPTION_FLAG, FIELD(no_major_gc),
	 .help = "stop a Haskell program at its next collection of any kind, and ask for no major one"},
	{"outside", 0, FOR_CAPTURING | FOR_RELAY, OPTION_FLAG, FIELD(outside),
	 .help = "work from outside the target, and neither preload a stub nor use one that is there"},
	{"via", 0, FOR_REACHING, OPTION_TEXT, FIELD(via), "COMMAND",
	 .help = "reach the target through a command that passes standard streams, such as 'ssh db1'"},
	{"stub", 0, FOR_CAPTURING | FOR_RELAY, OPTION_PATH, FIELD(stub), "PATH",
	 .help = "where heapcensus-stub is; with --via, on the far side"},
	{"listen", 0, FOR_RELAY, OPTION_TEXT, FIELD(listen), "HOST:PORT",
	 .help = "where to accept daemons"},
	{"psk-file", 0, FOR_REACHING | FOR_RELAY, OPTION_PATH, FIELD(psk_file), "FILE",
	 .help = "the file that holds a relay's secret"},

	{"help", 'h', ~0U, OPTION_FLAG, FIELD(help), .help = "show this help"},
	{0},
};
// clang-format on

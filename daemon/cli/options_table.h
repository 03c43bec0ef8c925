/*
 * Every option, with its commands, default, range and help, in one table. Parsing, --help, the
 * manual page and shell completion all come from it. To add an option, give it a field here and a
 * row in options_table.c.
 */
#pragma once

#include "census/selection.h"

/* For saying which commands take an option. */
enum command_set {
	FOR_ATTACH = 1 << 0,
	FOR_RUN = 1 << 1,
	FOR_CENSUS = 1 << 2,
	FOR_WHY = 1 << 3,
	FOR_SNAPSHOT = 1 << 4,
	FOR_DIFF = 1 << 5,
	FOR_VIEW = 1 << 6,
	FOR_EXPORT = 1 << 7,
	FOR_RELAY = 1 << 8,
	FOR_MEMORY = 1 << 9,
	FOR_SHOW = 1 << 12,
	FOR_HINTS = 1 << 13,

	FOR_RUNS = FOR_ATTACH | FOR_RUN,
	FOR_COUNTING = FOR_RUNS | FOR_CENSUS | FOR_DIFF,
	FOR_ANALYSING = FOR_COUNTING | FOR_WHY | FOR_SHOW,
	FOR_CAPTURING = FOR_ANALYSING | FOR_MEMORY | FOR_SNAPSHOT | FOR_HINTS,
	FOR_REACHING = FOR_CAPTURING & ~FOR_RUN,
};

enum output_format {
	FORMAT_TABLE,
	FORMAT_CSV,
	FORMAT_JSON,
	FORMAT_GHC_DEBUG
};

/* A number that was not given and has no default. */
#define OPTION_UNSET UINT64_MAX

struct options {
	char **arguments; /* what is not an option; NULL ends it */
	bool help;

	uint64_t interval_ns; /* 0: off */
	uint64_t count, duration_ns;
	const char *output, *http;
	bool follow, tree;
	const char *snapshot_above;

	char **by; /* each is a view; NULL if none was given */
	struct selection_options selection;
	uint64_t top, shown_count;
	unsigned format; /* enum output_format */
	bool duplicates;
	uint64_t fail_above, fail_above_count, fail_above_key, fail_above_rss;

	uint64_t jobs, memory;
	const char *spill_dir;
	const char *hints;
	char **debug_dirs;

	unsigned pause; /* enum pause_method */
	uint64_t max_pause_ns;
	bool no_major_gc;
	bool outside;
	const char *via, *stub, *psk_file;

	const char *export_format, *listen;
};

enum option_type {
	OPTION_FLAG,   /* bool */
	OPTION_TEXT,   /* const char * */
	OPTION_PATH,   /* the same, completed as a file's name */
	OPTION_TEXTS,  /* char **: may be repeated */
	OPTION_PATHS,  /* the same, completed as a file's name */
	OPTION_CHOICE, /* unsigned: an index into `value`, which reads "a|b|c" */
	/* The numbers come last. */
	OPTION_COUNT, /* uint64_t */
	OPTION_SIZE,  /* uint64_t, in bytes */
	OPTION_TIME,  /* uint64_t, in nanoseconds; 0 for "off", if `value` offers that */
};

struct option_row {
	const char *name;
	char letter;
	unsigned commands; /* enum command_set */
	enum option_type type;
	size_t field;          /* its offset in struct options */
	const char *value;     /* the value's name in the help */
	const char *preset;    /* the default, as a user would write it; or NULL */
	const char *min, *max; /* the range of a number, likewise */
	bool (*check)(const char *text, GError **error); /* for a text; may be NULL */
	const char *help;
};

/* A row with no name ends it. */
extern const struct option_row options_table[];

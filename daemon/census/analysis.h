/*
 * The stages from a source to named objects, in order. One analysis serves all samples of a run, so
 * that their memory is reused. Its results hold until the next capture.
 */
#pragma once

#include "census/memory_split.h"
#include "holders/dominators.h"
#include "holders/pattern_map.h"
#include "source/source.h"

struct analysis_options {
	unsigned jobs;           /* 0: one for each processor */
	bool spares_collections; /* ask no runtime for one */
	bool has_full_keys;
	struct names_options names;
};

struct analysis {
	struct pool *pool;
	struct image *image;
	struct heap *heap;
	struct graph *graph;
	struct names *names;
	struct keys *keys;
	struct notes *notes;
	struct memory_split memory;
	struct object_split by_reader[MAX_READERS];
	const struct source_process *process; /* of the last capture, while its source lasts */
	bool spares_collections;

	/* The owners' keys need some of the forest. The rest is found when first asked for. */
	struct forest *forest;
	struct pattern_map *patterns; /* NULL until then */
	struct dominators *dominators;
	bool has_forest, has_dominators;
};

MUST_CHECK struct analysis *analysis_create(const struct analysis_options *options, GError **error);
void analysis_destroy(struct analysis *analysis);
DEFINE_CLEANUP(analysis)

/* Plans, captures and analyses. An image that turns out inconsistent is taken again. */
MUST_CHECK bool analysis_capture(struct analysis *analysis, struct source *source, uint64_t ticket,
				 GError **error);

/* The first half of that: only the image, the heap and the notes hold after it. */
MUST_CHECK bool analysis_take_image(struct analysis *analysis, struct source *source,
				    uint64_t ticket, GError **error);

/* Analyses what is in the image already. */
MUST_CHECK bool analysis_run(struct analysis *analysis, GError **error);

/* An ERROR_SKIPPED unless there is memory left for the forest and its patterns, or for the
 * dominators too. */
MUST_CHECK bool analysis_has_room_for_forest(const struct analysis *analysis, GError **error);
MUST_CHECK bool analysis_has_room_for_holders(const struct analysis *analysis, GError **error);

const struct forest *analysis_forest(struct analysis *analysis);
struct pattern_map *analysis_patterns(struct analysis *analysis);
const struct dominators *analysis_dominators(struct analysis *analysis);
/* The same, perhaps without their forest. That is much quicker, and will do for retained sizes. */
const struct dominators *analysis_dominators_alone(struct analysis *analysis);

/* Gives back the memory that only the stages up to naming need. */
void analysis_trim(struct analysis *analysis);

/*
 * Gives back enough of the image's bytes to make room for the dominators. Until the next capture,
 * only a forest that is there already, its dominators and the census by type can be had.
 */
void analysis_release_image(struct analysis *analysis);

/* Gives back the memory of the forest and the dominators, where most samples do without them. */
void analysis_release_holders(struct analysis *analysis);

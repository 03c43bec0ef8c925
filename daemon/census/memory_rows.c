#include "census/memory_rows.h"

#include <string.h>

#include "census/foreign_heaps.h"
#include "census/mapping_holders.h"
#include "heap/cut.h"
#include "image/threads.h"

enum {
	LARGE_OBJECT = 8 << 20,
	LARGE_VARIABLE = 1 << 20,
	MAX_KEYS_PER_PART = 100,
};

const char *const memory_part_names[PART_COUNT] = {"objects", "free", "overhead", "stacks",
						   "shared",  "data", "files",    "unexplained"};

/* Memory whose row does not follow from its mapping. */
struct place {
	struct range range;
	struct memory_row *row;
};

struct finding {
	const struct analysis *analysis;
	const struct image *image;
	GHashTable *rows[PART_COUNT]; /* by key */
	GArray *places;               /* in order, without overlaps */
	GArray *taken;                /* their ranges */
	struct memory_row claimed;    /* all that the readers claim */
	const char *anonymous;        /* the key of anonymous memory */
};

static void clear_row(void *row)
{
	g_free(((struct memory_row *)row)->key);
}

GArray *memory_rows_create(void)
{
	return ARRAY_WITH_CLEAR(struct memory_row, clear_row);
}

void memory_row_merge(struct memory_row *sum, const struct memory_row *row)
{
	sum->resident += row->resident;
	sum->pss += row->pss;
	sum->swapped += row->swapped;
	sum->count += row->count;
}

G_GNUC_PRINTF(3, 4)
static struct memory_row *row_of(struct finding *finding, enum memory_part part, const char *format,
				 ...)
{
	g_autofree char *key = FORMATTED(format);
	struct memory_row *row = g_hash_table_lookup(finding->rows[part], key);
	if (!row) {
		row = g_memdup2(&(struct memory_row){part, .key = g_steal_pointer(&key)},
				sizeof(*row));
		g_hash_table_insert(finding->rows[part], row->key, row);
	}
	return row;
}

/* It gets what the places before the last settle() have left. */
static void add_place(struct finding *finding, struct range range, struct memory_row *row)
{
	g_autoptr(GArray) parts = ranges_create();
	ranges_subtract(range, finding->taken, parts);
	FOR_EACH_IN (const struct range, part, parts)
		g_array_append_val(finding->places, ((struct place){*part, row}));
}

static void settle(struct finding *finding)
{
	g_array_sort(finding->places, ranges_compare);
	g_array_set_size(finding->taken, 0);
	target_addr end = 0;
	FOR_EACH_IN (struct place, place, finding->places) {
		place->range.start = MAX(place->range.start, end);
		end = place->range.end = MAX(place->range.end, end);
		ranges_add(finding->taken, place->range);
	}
	ranges_normalise(finding->taken);
}

static void add_stacks(struct finding *finding)
{
	g_autoptr(GArray) records = threads_find_records(finding->image);
	struct memory_row *live = row_of(finding, PART_STACKS, MEMORY_LIVE_STACKS);
	struct memory_row *ended = row_of(finding, PART_STACKS, MEMORY_ENDED_STACKS);
	FOR_EACH_IN (const struct thread_record, record, records) {
		if (!record->is_gone || !range_size(record->stack))
			continue;
		add_place(finding, record->stack, ended);
		ended->count++;
	}
	settle(finding);
	FOR_EACH_IN (const struct range, stack, finding->analysis->graph->roots.stacks)
		add_place(finding, *stack, live);
	live->count = finding->analysis->memory.threads;
}

static void add_large_variables(struct finding *finding, const struct module *module)
{
	if (ranges_common_size(finding->image->pages, module->range) < LARGE_VARIABLE / 4)
		return;
	g_autoptr(GString) name = g_string_new(NULL);
	for (size_t i = 0, count = symbols_count(module); i < count; i++) {
		struct symbol symbol = symbols_at(module, i);
		const struct mapping *mapping =
			symbol.type == STT_OBJECT && range_size(symbol.range) >= LARGE_VARIABLE
				? image_find_mapping(finding->image, symbol.range.start)
				: NULL;
		if (!mapping || !mapping->writable)
			continue;
		names_append_symbol(&symbol, g_string_truncate(name, 0));
		add_place(finding, symbol.range,
			  row_of(finding, PART_DATA, "%s: %s", module_name(module), name->str));
	}
}

static void add_places(struct finding *finding)
{
	const struct image *image = finding->image;
	FOR_EACH_IN (const struct range, range, finding->analysis->heap->claimed)
		add_place(finding, *range, &finding->claimed);
	settle(finding);
	FOR_EACH_IN (const struct range, range, image->stub_memory)
		add_place(finding, *range, row_of(finding, PART_DATA, "heapcensus"));
	settle(finding);
	add_stacks(finding);
	settle(finding);
	FOR_EACH_POINTER (const struct module, module, image->modules)
		add_large_variables(finding, module);
	settle(finding);
	if (!g_str_equal(finding->anonymous, MEMORY_ANONYMOUS))
		return;
	g_autoptr(GArray) held = mapping_holders_find(finding->analysis, finding->taken);
	FOR_EACH_IN (const struct held_range, range, held)
		add_place(finding, range->range,
			  row_of(finding, PART_UNEXPLAINED, MEMORY_ANONYMOUS " under %s",
				 range->holder));
	settle(finding);
}

static struct memory_row *row_of_mapping(struct finding *finding, const struct mapping *mapping)
{
	static const char deleted[] = " (deleted)";
	const char *path = mapping->path, *colon = strchr(path, ':');
	int length = (int)(strlen(path) - (g_str_has_suffix(path, deleted) ? strlen(deleted) : 0));
	const struct module *module = modules_find(finding->image->modules, mapping->range.start);
	if (module && (mapping->writable || !path[0]))
		return row_of(finding, PART_DATA, "%s", module_name(module));
	if (g_str_has_prefix(path, "[anon") && colon)
		return row_of(finding, mapping->shared ? PART_SHARED : PART_UNEXPLAINED, "%.*s",
			      (int)strcspn(colon + 1, "]"), colon + 1);
	if (g_str_has_prefix(path, "/memfd:"))
		return row_of(finding, PART_SHARED, "%.*s", length - 1, path + 1);
	if (g_str_has_prefix(path, "/SYSV"))
		return row_of(finding, PART_SHARED, "SysV segment");
	if (g_str_has_prefix(path, "/dev/shm/"))
		return row_of(finding, PART_SHARED, "%.*s", length, path);
	if (g_str_equal(path, "[stack]"))
		return row_of(finding, PART_STACKS, MEMORY_LIVE_STACKS);
	if (path[0] && !mapping_is_anonymous(mapping) && !g_str_has_prefix(path, "/dev/zero") &&
	    !g_str_has_prefix(path, "/anon_hugepage"))
		return row_of(finding, PART_FILES, "%.*s", length, path);
	return mapping->shared ? row_of(finding, PART_SHARED, "shared anonymous")
			       : row_of(finding, PART_UNEXPLAINED, "%s", finding->anonymous);
}

/* Takes the share of `*whole` that `part` is of `of`. */
static uint64_t take_share(uint64_t *whole, uint64_t part, uint64_t of)
{
	uint64_t share = part >= of ? (part ? *whole : 0)
				    : (uint64_t)((unsigned __int128)*whole * part / of);
	*whole -= share;
	return share;
}

/* PSS and swap are known only by mapping, so its parts get them in proportion. */
static void count_mapping(struct finding *finding, const struct mapping *mapping)
{
	const struct image *image = finding->image;
	struct memory_row left = {.resident = mapping->resident, mapping->pss, mapping->swapped, 1};
	uint64_t absent = ranges_common_size(image->pages, mapping->range) -
			  image_resident_size(image, mapping->range);
	const struct place *places = (const struct place *)finding->places->data;
	size_t count = finding->places->len;
	for (size_t i = COUNT_LEADING(k, count, places[k].range.end <= mapping->range.start);
	     i < count && places[i].range.start < mapping->range.end; i++) {
		struct range range = range_common(places[i].range, mapping->range);
		bool is_all = range_size(range) == range_size(mapping->range);
		uint64_t resident = is_all ? left.resident
					   : MIN(image_resident_size(image, range), left.resident);
		uint64_t own_absent =
			ranges_common_size(image->pages, range) - image_resident_size(image, range);
		struct memory_row *row = places[i].row;
		row->pss += take_share(&left.pss, resident, left.resident);
		row->swapped +=
			take_share(&left.swapped, is_all ? 1 : own_absent, is_all ? 1 : absent);
		row->resident += resident;
		row->count += row->part == PART_UNEXPLAINED;
		left.resident -= resident;
		absent -= own_absent;
	}
	if (!left.resident && !left.swapped)
		return;
	struct memory_row *row = row_of_mapping(finding, mapping);
	left.count = row->part != PART_STACKS;
	memory_row_merge(row, &left);
}

/* Moves some of what the readers claim to a row. What a damaged heap lacks, the last rows do. */
static void deal_out(struct finding *finding, struct memory_row *row, struct object_split split,
		     uint64_t *absent)
{
	struct memory_row *left = &finding->claimed;
	uint64_t resident = MIN(split.resident, left->resident);
	row->pss += take_share(&left->pss, resident, left->resident);
	row->swapped += take_share(&left->swapped, split.not_resident, *absent);
	row->resident += resident;
	row->count += split.count;
	left->resident -= resident;
	*absent -= split.not_resident;
}

/* A large object has a row of its own, since its pages may be touched long after it was allocated.
 */
static void count_large_objects(struct finding *finding, struct object_split *by_reader,
				uint64_t *absent)
{
	const struct analysis *analysis = finding->analysis;
	FOR_EACH_IN (const struct range, range, analysis->heap->objects.large) {
		object_id id = heap_find_start(analysis->heap, range->start);
		if (range_size(*range) < LARGE_OBJECT || id == NO_OBJECT ||
		    !graph_counts(analysis->graph, id) || heap_is_piece(analysis->heap, id))
			continue;
		const struct reading *reading = heap_reading_of(analysis->heap, id);
		uint64_t resident = image_resident_size(finding->image, *range);
		struct object_split own = {1, resident, range_size(*range) - resident, 0},
				    *rest = &by_reader[reading->row];
		deal_out(finding,
			 row_of(finding, PART_OBJECTS, "%s: %s", reading->reader->name,
				keys_text(analysis->keys, names_of(analysis->names, id)->key)),
			 own, absent);
		*rest = (struct object_split){rest->count - 1, rest->resident - own.resident,
					      rest->not_resident - own.not_resident, rest->garbage};
	}
}

static void count_heaps(struct finding *finding)
{
	const struct analysis *analysis = finding->analysis;
	struct object_split by_reader[MAX_READERS];
	memcpy(by_reader, analysis->by_reader, sizeof(by_reader));
	uint64_t absent = analysis->memory.not_resident;
	count_large_objects(finding, by_reader, &absent);
	FOR_EACH_READING (reading, analysis->heap)
		deal_out(finding, row_of(finding, PART_OBJECTS, "%s", reading->reader->name),
			 by_reader[reading->row], &absent);
	FOR_EACH_READING (reading, analysis->heap) {
		uint64_t free_bytes = reading->free_bytes + by_reader[reading->row].garbage;
		deal_out(finding, row_of(finding, PART_OVERHEAD, "%s", reading->reader->name),
			 (struct object_split){.resident = reading->overhead_bytes}, &absent);
		struct memory_row *row = row_of(finding, PART_FREE, "%s", reading->reader->name);
		deal_out(finding, row, (struct object_split){.resident = free_bytes}, &absent);
		row->swapped += take_share(&finding->claimed.swapped, free_bytes, 1);
	}
	memory_row_merge(row_of(finding, PART_UNEXPLAINED, "unread parts of the heap"),
			 &finding->claimed);
}

static int compare_rows(const void *left, const void *right)
{
	const struct memory_row *a = left, *b = right;
	return ORDER(a->part, b->part) ?: ORDER(b->resident + b->swapped, a->resident + a->swapped) ?: strcmp(a->key, b->key);
}

static void list_part(GHashTable *by_key, enum memory_part part, GArray *rows)
{
	guint first = rows->len;
	GHashTableIter each;
	g_hash_table_iter_init(&each, by_key);
	for (struct memory_row *row; g_hash_table_iter_next(&each, NULL, (void **)&row);)
		if (row->resident || row->swapped)
			g_array_append_val(rows, *row);
		else
			clear_row(row);
	g_array_sort(rows, compare_rows);
	if (rows->len - first <= MAX_KEYS_PER_PART)
		return;
	struct memory_row rest = {part, .key = g_strdup("(other)")};
	for (guint i = first + MAX_KEYS_PER_PART; i < rows->len; i++)
		memory_row_merge(&rest, &g_array_index(rows, struct memory_row, i));
	g_array_append_val(g_array_set_size(rows, first + MAX_KEYS_PER_PART), rest);
}

GArray *memory_rows_find(const struct analysis *analysis)
{
	const struct foreign_heap *foreign = foreign_heaps_find(analysis->image);
	g_autoptr(GArray) places = ARRAY_OF(struct place);
	g_autoptr(GArray) taken = ranges_create();
	struct finding finding = {analysis, analysis->image, .places = places, taken,
				  .anonymous = foreign && foreign->memory ? foreign->memory
									  : MEMORY_ANONYMOUS};
	for (enum memory_part part = 0; part < PART_COUNT; part++)
		finding.rows[part] = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	add_places(&finding);
	FOR_EACH_IN (const struct mapping, mapping, analysis->image->mappings)
		count_mapping(&finding, mapping);
	count_heaps(&finding);
	GArray *rows = memory_rows_create();
	for (enum memory_part part = 0; part < PART_COUNT; part++) {
		list_part(finding.rows[part], part, rows);
		g_hash_table_unref(finding.rows[part]);
	}
	return rows;
}

const struct memory_row *memory_rows_look_up(const GArray *rows, enum memory_part part,
					     const char *key)
{
	FOR_EACH_IN (const struct memory_row, row, rows)
		if (row->part == part && g_str_equal(row->key, key))
			return row;
	return NULL;
}

void memory_rows_add(GArray *sum, const GArray *more)
{
	FOR_EACH_IN (const struct memory_row, row, more) {
		struct memory_row *same = (struct memory_row *)memory_rows_look_up(sum, row->part,
										   row->key),
				  copy = *row;
		if (same) {
			memory_row_merge(same, row);
		} else {
			copy.key = g_strdup(row->key);
			g_array_append_val(sum, copy);
		}
	}
	g_array_sort(sum, compare_rows);
}

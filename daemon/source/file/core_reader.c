#include "source/file/core_reader.h"

#include <elf.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "source/file/core_layout.h"
#include "source/file/core_modules.h"
#include "source/file/core_unpack.h"
#include "source/kind.h"

enum {
	/* Small enough to stay in the processor's cache while zero pages are picked out. */
	READ_SIZE = 256 << 10,
	NOTABLE_OMISSION = 16 << 20,
	/* A smaller gap is likely [vvar], or a file that the dynamic linker has unmapped. */
	LEAST_DOUBTFUL_GAP = 128 << 10,
};

#define MOST_OMITTED (UINT64_C(256) << 30)

struct core_reader {
	struct source source;
	char *path;
	struct core_dump *dump;
	uint64_t bytes_read;
	uint8_t buffer[READ_SIZE];
};

static bool list_modules(struct source *source, GPtrArray *modules, GError **error)
{
	const struct core_reader *reader = (struct core_reader *)source;
	core_modules_list(reader->dump, modules);
	return modules->len > 0 ||
	       error_set(error, ERROR_FAILED,
			 "the core file %s does not tell which programs were loaded; write 0x33 to "
			 "/proc/PID/coredump_filter, and dump it again",
			 reader->path);
}

/* A core does not say which mappings are shared, but these are the kernel's names for the usual. */
static bool looks_shared(const char *path)
{
	return strcmp(path, "/dev/zero") == 0 || g_str_has_prefix(path, "/SYSV") ||
	       g_str_has_prefix(path, "/dev/shm/") || g_str_has_prefix(path, "/memfd:");
}

/* A mapping that was never written to is left out, and is zero or as in its file. */
static enum mapping_contents contents_of(const struct mapping *mapping, bool has_file,
					 bool is_modules, uint64_t dumped)
{
	if (!has_file)
		return mapping->writable || (dumped > 0 && !mapping->executable) ? MAPPING_SENT
										 : MAPPING_NOT_SENT;
	if (mapping->writable && dumped == range_size(mapping->range))
		return MAPPING_SENT;
	return is_modules && (dumped > 0 || mapping->writable) ? MAPPING_CHANGES_SENT
							       : MAPPING_NOT_SENT;
}

/* `segment` or `file` may be NULL. */
static void add_mapping(const struct core_dump *dump, const struct core_segment *segment,
			const struct core_mapped_file *file, struct image *image)
{
	struct range range = segment ? segment->range : file->range;
	const struct module *module = modules_find(image->modules, range.start);
	uint32_t flags = segment  ? segment->flags
			 : module ? core_modules_flags_at(dump, module, range.start)
				  : PF_R;
	struct mapping mapping = {
		.range = range,
		.file_offset = file ? file->offset + (range.start - file->range.start) : 0,
		.path = g_strdup(file                                  ? file->path
				 : range_has(range, dump->first_stack) ? "[stack]"
				 : range_has(range, dump->vdso)        ? "[vdso]"
								       : ""),
		.readable = flags & PF_R,
		.writable = flags & PF_W,
		.executable = flags & PF_X,
		.shared = file && looks_shared(file->path),
	};
	uint64_t dumped = segment ? segment->dumped : 0;
	mapping.contents = contents_of(&mapping, file, module, dumped);
	g_array_append_val(image->mappings, mapping);
}

/* gdb gives no segment to a file's mapping that it leaves out. */
static void add_mappings(const struct core_dump *dump, struct image *image)
{
	size_t next_file = 0;
	target_addr end = 0;
	for (size_t i = 0; i <= dump->segments->len; i++) {
		const struct core_segment *segment =
			i < dump->segments->len ? core_dump_segment(dump, i) : NULL;
		const struct core_mapped_file *file = NULL;
		for (; next_file < dump->files->len; next_file++) {
			file = core_dump_file(dump, next_file);
			if (segment && file->range.end > segment->range.start)
				break;
			if (file->range.start >= end)
				add_mapping(dump, NULL, file, image);
		}
		if (!segment)
			return;
		add_mapping(dump, segment,
			    file && range_has(file->range, segment->range.start) ? file : NULL,
			    image);
		end = segment->range.end;
	}
}

static bool is_zero_page(const uint8_t *page)
{
	static const uint8_t zeros[TARGET_PAGE];
	return memcmp(page, zeros, TARGET_PAGE) == 0;
}

/* gdb writes untouched pages out as zeros. Leaving them out again saves our own memory. */
static bool place_pages(const uint8_t *bytes, struct range pages, struct mapping *mapping,
			struct image *image, GError **error)
{
	bool keeps_zeros = mapping->contents == MAPPING_CHANGES_SENT;
	for (size_t from = 0, to; from < range_size(pages); from = to + TARGET_PAGE) {
		for (to = from;
		     to < range_size(pages) && (keeps_zeros || !is_zero_page(bytes + to));)
			to += TARGET_PAGE;
		if (to == from)
			continue;
		if (!image_copy_block(image, range_at(pages.start + from, to - from), true,
				      bytes + from, error))
			return false;
		mapping->resident += to - from;
		image->rss += to - from;
	}
	return true;
}

static bool read_segment(struct core_reader *reader, const struct core_segment *segment,
			 struct image *image, GError **error)
{
	struct mapping *mapping = (struct mapping *)image_find_mapping(image, segment->range.start);
	if (mapping->contents == MAPPING_NOT_SENT)
		return true;
	const struct source_options *options = reader->source.options;
	for (uint64_t done = 0; done < segment->dumped; done += READ_SIZE) {
		struct range pages = range_at(segment->range.start + done,
					      MIN(segment->dumped - done, READ_SIZE));
		if (!core_dump_read(reader->dump, pages.start, reader->buffer, range_size(pages)))
			return error_set_errno(error, "cannot read the core file %s", reader->path);
		if (!place_pages(reader->buffer, pages, mapping, image, error))
			return false;
		if (!image_make_room(image, image->rss, error))
			return false;
		reader->bytes_read += range_size(pages);
		if (options->progress)
			options->progress(options->progress_context, reader->bytes_read,
					  reader->source.rss);
	}
	/* gdb calls every mapping readable, even a stack's guard page. */
	if (!mapping->writable && !mapping->resident) {
		mapping->readable = false;
		mapping->contents = MAPPING_NOT_SENT;
		mapping_take_guard_for_zeros(mapping);
	}
	return true;
}

/* glibc's record of a thread starts with its own address. If not, its segment has been moved. */
static bool has_thread_records(const struct image *image)
{
	bool is_glibc = false;
	FOR_EACH_POINTER (const struct module, module, image->modules)
		is_glibc |= g_str_has_prefix(module_name(module), "libc.so.6");
	FOR_EACH_IN (const struct thread, thread, image->threads) {
		target_addr record = thread->registers[CPU_THREAD_POINTER];
		if (is_glibc && record &&
		    (!ranges_hold(image->pages, record, TARGET_WORD) ||
		     load_u64(image_bytes(image, record)) != record))
			return false;
	}
	return true;
}

static void tell_of_omissions(const struct core_dump *dump, struct image *image)
{
	FOR_EACH_IN (const struct core_segment, segment, dump->segments) {
		const struct mapping *mapping = image_find_mapping(image, segment->range.start);
		if (mapping->contents == MAPPING_SENT && mapping->writable)
			ranges_add(image->omitted,
				   (struct range){segment->range.start + segment->dumped,
						  segment->range.end});
	}
	uint64_t omitted = ranges_common_size(image->omitted, range_at(0, TARGET_ADDRESS_END));
	if (omitted >= NOTABLE_OMISSION)
		g_ptr_array_add(
			image->advice,
			g_strdup_printf(
				"the core file leaves out %lu MiB of writable memory, which "
				"counts as untouched; if the program keeps data there "
				"under MADV_DONTDUMP, take a snapshot instead",
				omitted >> 20));
}

/* Any gap between gdb's mappings may be one that it left out. */
static void add_gaps(const struct core_dump *dump, struct image *image)
{
	const struct module *program = modules_find(image->modules, dump->entry);
	for (size_t i = 1; i < image->mappings->len; i++) {
		struct range gap = {image_mapping(image, i - 1)->range.end,
				    image_mapping(image, i)->range.start};
		/* The kernel keeps the room below the first stack and the program free. */
		const struct mapping *above = image_mapping(image, i);
		if (range_size(gap) < LEAST_DOUBTFUL_GAP ||
		    range_has(above->range, dump->first_stack) ||
		    (program && above->range.start == program->range.start))
			continue;
		/* New mappings go right below old ones, so only the top of a vast gap counts. */
		if (range_size(gap) > MOST_OMITTED)
			gap.start = gap.end - MOST_OMITTED;
		ranges_add(image->omitted, gap);
	}
	ranges_normalise(image->omitted);
}

static bool capture(struct source *source, const struct plan *plan, uint64_t ticket G_GNUC_UNUSED,
		    struct image *image, GError **error)
{
	struct core_reader *reader = (struct core_reader *)source;
	const struct core_dump *dump = reader->dump;
	image_clear(image);
	image->method = "core";
	reader->bytes_read = 0;
	for (size_t i = 0; i < dump->threads->len; i++) {
		struct thread thread = g_array_index(dump->threads, struct thread, i);
		thread.name = g_strdup(dump->name);
		if (thread.vector_registers)
			g_bytes_ref(thread.vector_registers);
		for (size_t k = 0; k < plan->unsafe_code->len; k++)
			thread.in_unsafe_code |= range_has(ranges_at(plan->unsafe_code, k),
							   thread.registers[CPU_PROGRAM_COUNTER]);
		g_array_append_val(image->threads, thread);
	}
	if (!list_modules(source, image->modules, error))
		return false;
	add_mappings(dump, image);
	if (!image_lay_out(image, error))
		return false;
	for (size_t i = 0; i < dump->segments->len; i++)
		if (!read_segment(reader, core_dump_segment(dump, i), image, error))
			return false;
	if (!has_thread_records(image))
		return error_set(
			error, ERROR_FAILED,
			"the core file %s lacks a thread's own memory, or its list of segments is damaged; copy or dump it again",
			reader->path);
	tell_of_omissions(dump, image);
	if (dump->is_by_debugger)
		add_gaps(dump, image);
	return true;
}

static int fetch(void *context, const struct module *module, enum module_part part)
{
	const struct core_reader *reader = context;
	if (part != MODULE_ITSELF)
		return -1;
	return core_modules_find_file(reader->dump, module, reader->path,
				      module_store_debug_paths(reader->source.store));
}

static bool can_do_without(struct source *source, const struct module *module, GError **error)
{
	return !module->is_program ||
	       error_set(
		       error, ERROR_FAILED,
		       "the core file %s needs %s%s%s, %s; put it beside the core, or name it with "
		       "--debug-dir",
		       ((struct core_reader *)source)->path, module->path,
		       module->build_id ? " with build-id " : "", module->build_id ?: "",
		       access(module->path, R_OK) == 0 ? "and the file there is another build"
						       : "which is not there");
}

static void release(struct source *source)
{
	struct core_reader *reader = (struct core_reader *)source;
	core_dump_destroy(reader->dump);
	g_free(reader->path);
}

bool core_reader_recognises(const uint8_t *start, size_t size)
{
	struct cursor header = cursor_over(start, size);
	const uint8_t *identity = cursor_take(&header, EI_NIDENT);
	return (cursor_u16(&header) == ET_CORE && memcmp(identity, ELFMAG, SELFMAG) == 0) ||
	       core_unpack_recognises(start, size);
}

/* Takes the descriptor over. */
static struct core_dump *open_dump(int fd, GError **error)
{
	uint8_t start[sizeof(uint32_t)];
	if (pread(fd, start, sizeof(start), 0) == sizeof(start) &&
	    core_unpack_recognises(start, sizeof(start))) {
		int packed = fd;
		fd = core_unpack(packed, error);
		close(packed);
	}
	struct core_dump *dump = fd < 0 ? NULL : core_dump_open(fd, error);
	if (!dump || core_layout_is_sound(dump))
		return dump;
	core_dump_destroy(dump);
	error_set(error, ERROR_FAILED, "its list of segments is damaged; copy or dump it again");
	return NULL;
}

struct source *core_reader_open(int fd, const char *path, const struct source_options *options,
				GError **error)
{
	static const struct source_kind kind = {.list_modules = list_modules,
						.capture = capture,
						.fetch = fetch,
						.can_do_without = can_do_without,
						.release = release};
	struct core_dump *dump = open_dump(fd, error);
	if (!dump) {
		g_prefix_error(error, "cannot read the core file %s: ", path);
		return NULL;
	}
	struct core_reader *reader = g_new(struct core_reader, 1);
	struct source *source = &reader->source;
	source_init(source, &kind, options);
	reader->path = g_strdup(path);
	reader->dump = dump;
	source->process =
		(struct source_process){.pid = dump->pid,
					.name = g_strdup(dump->name),
					.host = g_strdup(""),
					.command = g_strsplit(dump->command_line, " ", 0)};
	for (size_t i = 0; i < dump->segments->len; i++)
		source->rss += core_dump_segment(dump, i)->dumped;
	return source;
}

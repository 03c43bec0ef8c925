#include "source/decoder.h"

#include <string.h>

#include "source/new_file.h"

bool decoder_check_hello(const Wire__Hello *hello, GError **error)
{
	if (hello->major != PROTOCOL_MAJOR)
		return error_set(
			error, ERROR_FAILED,
			"the stub, of release %.40s, speaks protocol %u and this heapcensus "
			"speaks %d; use the same release on both sides",
			hello->release, hello->major, PROTOCOL_MAJOR);
	const Wire__Process *process = hello->process;
	if (!process)
		return replies_damaged(error, "its greeting names no process");
	if (strcmp(process->architecture, "x86_64") != 0 || process->page_size != TARGET_PAGE)
		return error_set(
			error, ERROR_FAILED,
			"the target runs on %.40s with pages of %u bytes; heapcensus reads "
			"only x86_64 processes",
			process->architecture, process->page_size);
	return true;
}

void decoder_take_process(const Wire__Hello *hello, struct source_process *process)
{
	decoder_take_program(hello->process, process);
	process->pid = hello->process->pid;
	process->stub_inside = hello->inside;
}

void decoder_take_program(const Wire__Process *told, struct source_process *process)
{
	g_free(process->name);
	g_free(process->host);
	g_strfreev(process->command);
	process->name = g_strdup(told->name);
	process->host = g_strdup(told->host);
	process->command = g_new0(char *, told->n_command + 1);
	for (size_t i = 0; i < told->n_command; i++)
		process->command[i] = g_strdup(told->command[i]);
}

static bool check_count(size_t count, size_t limit, const char *what, GError **error)
{
	return count <= limit ||
	       replies_damaged(error, "%zu %s are past the limit of %zu", count, what, limit);
}

static bool is_run_of_pages(struct range range)
{
	return range.start < range.end && range.start % TARGET_PAGE == 0 &&
	       range.end % TARGET_PAGE == 0;
}

bool decoder_take_modules(Wire__Module *const *listed, size_t count, GPtrArray *modules,
			  GError **error)
{
	if (!check_count(count, DECODER_MAX_MODULES, "modules", error))
		return false;
	for (size_t i = 0; i < count; i++) {
		const Wire__Module *told = listed[i];
		struct range range = {told->start, told->end};
		if (!is_run_of_pages(range) || range.end > TARGET_ADDRESS_END ||
		    (i > 0 && told->start <= listed[i - 1]->start))
			return replies_damaged(error, "the module at %#lx is out of place",
					       range.start);
		size_t id_size =
			told->build_id.len <= DECODER_MAX_BUILD_ID ? told->build_id.len : 0;
		struct module *module =
			modules_add(modules, told->path, range, told->build_id.data, id_size);
		module->is_program = told->is_program;
		module->device = told->device;
		module->inode = told->inode;
	}
	return true;
}

static bool take_thread(const Wire__Thread *told, struct image *image, GError **error)
{
	if (told->n_registers < CPU_REGISTER_COUNT)
		return replies_damaged(error, "thread %u lacks registers", told->tid);
	struct thread thread = {.tid = told->tid,
				.name = g_strdup(told->name),
				.is_stub = told->is_stub,
				.in_unsafe_code = told->in_unsafe_code};
	memcpy(thread.registers, told->registers, sizeof(thread.registers));
	if (told->vector_registers.len > 0)
		thread.vector_registers =
			g_bytes_new(told->vector_registers.data, told->vector_registers.len);
	g_array_append_val(image->threads, thread);
	return true;
}

static enum mapping_contents contents_of(const Wire__Mapping *told)
{
	switch (told->contents) {
	case WIRE__MAPPING__CONTENTS__NOT_SENT:
		return MAPPING_NOT_SENT;
	case WIRE__MAPPING__CONTENTS__SENT:
		return MAPPING_SENT;
	case WIRE__MAPPING__CONTENTS__CHANGES_SENT:
		return MAPPING_CHANGES_SENT;
	default:
		return MAPPING_MISSED;
	}
}

static bool take_mapping(const Wire__Mapping *told, struct image *image, GError **error)
{
	struct range range = {told->start, told->end};
	/* The kernel's [vsyscall] page. */
	if (range.start >= TARGET_ADDRESS_END && !told->writable)
		return true;
	size_t count = image->mappings->len;
	if (!is_run_of_pages(range) || range.end > TARGET_ADDRESS_END ||
	    (count > 0 && range.start < image_mapping(image, count - 1)->range.end))
		return replies_damaged(error, "the mapping at %#lx is out of place", range.start);
	struct mapping mapping = {.range = range,
				  .file_offset = told->file_offset,
				  .path = g_strdup(told->path),
				  .readable = told->readable,
				  .writable = told->writable,
				  .executable = told->executable,
				  .shared = told->shared,
				  .contents = contents_of(told),
				  .resident = MIN(told->resident, range_size(range)),
				  .pss = MIN(told->pss, range_size(range)),
				  .swapped = MIN(told->swapped, range_size(range))};
	g_array_append_val(image->mappings, mapping);
	return true;
}

static void take_epoll_sets(const Wire__CaptureStart *start, struct image *image)
{
	bool is_inexact = false;
	for (size_t i = 0; i < start->n_epoll_sets; i++) {
		const Wire__EpollSet *set = start->epoll_sets[i];
		for (size_t k = 0; k < set->n_data; k++)
			g_array_append_val(
				image->epoll_words,
				((struct epoll_word){set->descriptor_number, set->data[k]}));
		is_inexact |= set->is_inexact;
	}
	if (is_inexact)
		g_ptr_array_add(
			image->advice,
			g_strdup(
				"an epoll set could not be read at the very moment of the pause: a few objects that only its events point to may count as unreachable"));
}

static void take_remarks(const Wire__CaptureStart *start, struct image *image)
{
	for (size_t i = 0; i < start->n_stub_memory; i++) {
		struct range range = {start->stub_memory[i]->start, start->stub_memory[i]->end};
		if (range.start < range.end && range.end <= TARGET_ADDRESS_END)
			ranges_add(image->stub_memory, range);
	}
	ranges_normalise(image->stub_memory);
	for (size_t i = 0; i < start->n_named_roots; i++) {
		struct named_root root = {g_strdup(start->named_roots[i]->name),
					  start->named_roots[i]->address};
		g_array_append_val(image->named_roots, root);
	}
	for (size_t i = 0; i < MIN(start->n_advice, DECODER_MAX_ADVICE); i++)
		g_ptr_array_add(image->advice, g_strdup(start->advice[i]));
}

bool decoder_take_start(const Wire__CaptureStart *start, struct image *image, GError **error)
{
	image_clear(image);
	if (!check_count(start->n_threads, DECODER_MAX_THREADS, "threads", error) ||
	    !check_count(start->n_mappings, DECODER_MAX_MAPPINGS, "mappings", error) ||
	    !check_count(start->n_named_roots, DECODER_MAX_ROOTS, "named roots", error) ||
	    !decoder_take_modules(start->modules, start->n_modules, image->modules, error))
		return false;
	for (size_t i = 0; i < start->n_threads; i++)
		if (!take_thread(start->threads[i], image, error))
			return false;
	for (size_t i = 0; i < start->n_mappings; i++)
		if (!take_mapping(start->mappings[i], image, error))
			return false;
	take_remarks(start, image);
	take_epoll_sets(start, image);
	image->method = start->method == WIRE__METHOD__FORK ? "fork" : "copy";
	image->pause_ns = start->pause_ns;
	image->monotonic_ns = start->monotonic_ns;
	image->realtime_ns = start->realtime_ns;
	image->rss = start->rss;
	return image_make_room(image, start->expected_bytes, error) && image_lay_out(image, error);
}

static bool is_unchanged(const Wire__Block *block, target_addr page)
{
	size_t index = (page - block->address) / TARGET_PAGE;
	return block->unchanged.len && block->unchanged.data[index / 8] >> index % 8 & 1;
}

/* For a payload that cannot go straight into the image: it has gaps, or belongs in a file. */
static bool read_aside(struct replies *replies, const Wire__Block *block, struct image *image,
		       GError **error)
{
	struct range pages = range_at(block->address, block->size);
	if (block->unchanged.len && block->unchanged.len != (block->size / TARGET_PAGE + 7) / 8)
		return replies_damaged(error, "the block at %#lx does not say which pages changed",
				       block->address);
	size_t size = 0;
	for (target_addr page = pages.start; page < pages.end; page += TARGET_PAGE)
		size += is_unchanged(block, page) ? 0 : TARGET_PAGE;
	g_autofree uint8_t *payload = g_malloc(size + 1);
	if (!replies_read_payload(replies, NULL, block->encoding, payload, size, error))
		return false;
	const uint8_t *next = payload;
	for (struct range run = {pages.start, pages.start}; run.start < pages.end;
	     run.start = run.end) {
		bool is_kept = is_unchanged(block, run.start);
		while (run.end < pages.end && is_unchanged(block, run.end) == is_kept)
			run.end += TARGET_PAGE;
		if (is_kept ? !image_keep_block(image, run, !block->not_resident, error)
			    : !image_copy_block(image, run, !block->not_resident, next, error))
			return false;
		next += is_kept ? 0 : range_size(run);
	}
	return true;
}

static bool read_block(struct replies *replies, struct copiers *copiers, const Wire__Block *block,
		       struct image *image, GError **error)
{
	struct range pages = range_at(block->address, block->size);
	if (!is_run_of_pages(pages) || block->size > FRAME_MAX_BLOCK)
		return replies_damaged(error, "%u bytes at %#lx are no block", block->size,
				       block->address);
	if (block->unchanged.len || image->mirror.is_spilled)
		return read_aside(replies, block, image, error);
	uint8_t *place = image_place_block(image, pages, !block->not_resident, error);
	return place &&
	       replies_read_payload(replies, copiers, block->encoding, place, block->size, error);
}

bool decoder_read_blocks(struct replies *replies, uint64_t expected_bytes,
			 const struct source_options *options, struct image *image, GError **error)
{
	OWNED(copiers)
	copiers = copiers_create(replies_link(replies), expected_bytes, options->jobs);
	uint64_t bytes = 0;
	const Wire__Reply *reply;
	while ((reply = replies_next(replies, error)) &&
	       reply->body_case == WIRE__REPLY__BODY_BLOCK) {
		if (!read_block(replies, copiers, reply->block, image, error))
			return false;
		bytes += reply->block->size;
		if (options->progress)
			options->progress(options->progress_context, bytes, expected_bytes);
	}
	if (!reply || !copiers_flush(copiers, error))
		return false;
	if (reply->body_case != WIRE__REPLY__BODY_CAPTURE_END || reply->capture_end->bytes != bytes)
		return replies_damaged(error, "the capture is not complete after %lu bytes", bytes);
	image->id = reply->capture_end->image_id;
	return true;
}

bool decoder_read_file(struct replies *replies, const Wire__FilePart *first, int fd,
		       int *write_errno, GError **error)
{
	const uint64_t file_size = first->file_size;
	if (file_size > DECODER_MAX_FILE)
		return replies_damaged(error, "a file of %lu bytes is past the limit of %lu",
				       file_size, DECODER_MAX_FILE);
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	*write_errno = 0;
	uint64_t done = 0;
	for (const Wire__FilePart *part = first;;) {
		if (part->offset != done || part->file_size != file_size ||
		    part->size > MIN(file_size - done, FRAME_MAX_PAYLOAD) ||
		    (part->size == 0 && file_size > 0))
			return replies_damaged(error, "a part of a file is out of place");
		g_byte_array_set_size(bytes, part->size + 1);
		if (!replies_read_payload(replies, NULL, part->encoding, bytes->data, part->size,
					  error))
			return false;
		if (!*write_errno)
			*write_errno = new_file_write_fd(fd, bytes->data, part->size);
		done += part->size;
		if (done == file_size)
			return true;
		const Wire__Reply *next =
			replies_expect(replies, WIRE__REPLY__BODY_FILE_PART, error);
		if (!next)
			return false;
		part = next->file_part;
	}
}

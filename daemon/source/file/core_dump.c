#include "source/file/core_dump.h"

#include <elf.h>
#include <string.h>
#include <sys/procfs.h>
#include <sys/stat.h>
#include <unistd.h>

#include "source/decoder.h"

enum {
	MAX_NOTES = 1 << 30,
	NOTE_ALIGNMENT = 4,
	MAPPED_FILE_ENTRY = 3 * TARGET_WORD,
};

#define VSYSCALL_PAGE UINT64_C(0xffffffffff600000)
#define DELETED " (deleted)"

static bool damaged(GError **error, const char *part)
{
	return error_set(error, ERROR_FAILED, "its %s is damaged; copy or dump it again", part);
}

static bool read_at(const struct core_dump *dump, uint64_t offset, void *into, size_t size)
{
	return pread(dump->fd, into, size, (off_t)offset) == (ssize_t)size;
}

static bool check_in_file(uint64_t file_size, uint64_t offset, uint64_t size, GError **error)
{
	return range_holds(range_at(0, file_size), offset, size) ||
	       error_set(error, ERROR_FAILED,
			 "it is cut short, at %lu of the %lu bytes or more that its header claims; "
			 "check ulimit -c and the disk's room, and copy or dump it again",
			 file_size, offset + size);
}

static bool is_pages_after(struct range range, target_addr earlier_end)
{
	return range.start >= earlier_end && range.start < range.end &&
	       range.end < TARGET_ADDRESS_END && (range.start | range.end) % TARGET_PAGE == 0;
}

static void take_thread(struct core_dump *dump, struct cursor *note)
{
	struct elf_prstatus status;
	const uint8_t *bytes = cursor_take(note, sizeof(status));
	if (!bytes)
		return;
	memcpy(&status, bytes, sizeof(status));
	struct thread thread = {.tid = status.pr_pid};
	G_STATIC_ASSERT(sizeof(thread.registers) == sizeof(status.pr_reg));
	memcpy(thread.registers, status.pr_reg, sizeof(thread.registers));
	g_array_append_val(dump->threads, thread);
}

/* They follow their thread: first the legacy area, and then the XSAVE area that starts with it. */
static void take_vector_registers(struct core_dump *dump, const struct cursor *note)
{
	if (dump->threads->len == 0)
		return;
	struct thread *thread =
		&g_array_index(dump->threads, struct thread, dump->threads->len - 1);
	g_bytes_unref(thread->vector_registers);
	thread->vector_registers = g_bytes_new(note->at, note->left);
}

static void take_process(struct core_dump *dump, struct cursor *note)
{
	struct elf_prpsinfo info;
	const uint8_t *bytes = cursor_take(note, sizeof(info));
	if (!bytes || dump->name)
		return;
	memcpy(&info, bytes, sizeof(info));
	dump->pid = info.pr_pid;
	dump->name = g_strndup(info.pr_fname, sizeof(info.pr_fname));
	dump->command_line = g_strstrip(g_strndup(info.pr_psargs, sizeof(info.pr_psargs)));
}

static void take_auxiliary_vector(struct core_dump *dump, struct cursor *note)
{
	while (note->left >= sizeof(Elf64_auxv_t)) {
		uint64_t type = cursor_u64(note), value = cursor_u64(note);
		if (type == AT_ENTRY)
			dump->entry = value;
		else if (type == AT_RANDOM)
			dump->first_stack = value;
		else if (type == AT_SYSINFO_EHDR)
			dump->vdso = value;
	}
}

static void take_mapped_files(struct core_dump *dump, struct cursor *note)
{
	uint64_t count = cursor_u64(note), offset_unit = cursor_u64(note);
	note->failed |= count > DECODER_MAX_MAPPINGS || dump->files->len > 0;
	size_t table_size = note->failed ? 0 : count * MAPPED_FILE_ENTRY;
	struct cursor table = cursor_over(cursor_take(note, table_size), table_size);
	for (target_addr end = 0; !note->failed && table.left > 0;) {
		struct core_mapped_file file;
		file.range.start = cursor_u64(&table);
		file.range.end = cursor_u64(&table);
		file.offset = cursor_u64(&table) * offset_unit;
		const char *path = cursor_string(note);
		note->failed |= !is_pages_after(file.range, end);
		if (note->failed)
			return;
		file.path = g_strndup(
			path,
			strlen(path) - (g_str_has_suffix(path, DELETED) ? strlen(DELETED) : 0));
		g_array_append_val(dump->files, file);
		end = file.range.end;
	}
}

static void take_note(struct core_dump *dump, uint32_t type, struct cursor *note)
{
	if (type == NT_PRSTATUS)
		take_thread(dump, note);
	else if (type == NT_FPREGSET || type == NT_X86_XSTATE)
		take_vector_registers(dump, note);
	else if (type == NT_PRPSINFO)
		take_process(dump, note);
	else if (type == NT_AUXV)
		take_auxiliary_vector(dump, note);
	else if (type == NT_FILE)
		take_mapped_files(dump, note);
}

static bool read_notes(struct core_dump *dump, const Elf64_Phdr *segment, GError **error)
{
	g_autofree uint8_t *bytes =
		segment->p_filesz <= MAX_NOTES ? g_malloc(segment->p_filesz) : NULL;
	if (!bytes || !read_at(dump, segment->p_offset, bytes, segment->p_filesz))
		return damaged(error, "list of notes");
	for (struct cursor notes = cursor_over(bytes, segment->p_filesz); notes.left > 0;) {
		struct core_note note = core_dump_next_note(&notes);
		if (notes.failed)
			return damaged(error, "list of notes");
		if (strcmp(note.owner, "CORE") == 0 || strcmp(note.owner, "LINUX") == 0)
			take_note(dump, note.type, &note.body);
		if (note.body.failed || dump->threads->len > DECODER_MAX_THREADS)
			return damaged(error, "list of threads and files");
	}
	return true;
}

struct core_note core_dump_next_note(struct cursor *notes)
{
	uint32_t owner_size = cursor_u32(notes), size = cursor_u32(notes);
	struct core_note note = {.type = cursor_u32(notes)};
	struct cursor owner =
		cursor_over(cursor_take(notes, align_up(owner_size, NOTE_ALIGNMENT)), owner_size);
	note.owner = cursor_string(&owner) ?: "";
	note.body = cursor_over(cursor_take(notes, align_up(size, NOTE_ALIGNMENT)), size);
	return note;
}

static bool take_segment(struct core_dump *dump, const Elf64_Phdr *told, GError **error)
{
	struct core_segment segment = {range_at(told->p_vaddr, told->p_memsz), told->p_flags,
				       told->p_offset, told->p_filesz};
	if (segment.range.start == VSYSCALL_PAGE)
		return true;
	if (told->p_type != PT_LOAD || segment.flags & ~(PF_R | PF_W | PF_X) ||
	    !is_pages_after(segment.range, 0) || segment.dumped > told->p_memsz ||
	    segment.dumped % TARGET_PAGE)
		return damaged(error, "list of segments");
	g_array_append_val(dump->segments, segment);
	return true;
}

static bool count_segments(const struct core_dump *dump, uint64_t file_size,
			   const Elf64_Ehdr *header, size_t *count, GError **error)
{
	Elf64_Shdr first_section = {.sh_info = header->e_phnum};
	if (header->e_phnum == PN_XNUM &&
	    !check_in_file(file_size, header->e_shoff, sizeof(first_section), error))
		return false;
	if ((header->e_phnum == PN_XNUM &&
	     !read_at(dump, header->e_shoff, &first_section, sizeof(first_section))) ||
	    header->e_phentsize != sizeof(Elf64_Phdr) ||
	    first_section.sh_info > DECODER_MAX_MAPPINGS)
		return damaged(error, "header");
	*count = first_section.sh_info;
	return check_in_file(file_size, header->e_phoff, *count * sizeof(Elf64_Phdr), error);
}

/* The kernel's other order, under kernel.core_sort_vma, has the smallest dumps first. */
static bool is_in_known_order(const struct core_dump *dump)
{
	bool by_address = true, by_size = true;
	for (size_t i = 1; i < dump->segments->len; i++) {
		const struct core_segment *segment = core_dump_segment(dump, i);
		by_address &= segment[-1].range.start < segment->range.start;
		by_size &= segment[-1].dumped <= segment->dumped;
	}
	return by_address || by_size;
}

static bool read_segments(struct core_dump *dump, GError **error)
{
	struct stat status = {0};
	Elf64_Ehdr header;
	fstat(dump->fd, &status);
	if (!read_at(dump, 0, &header, sizeof(header)))
		return error_set(error, ERROR_FAILED, "it is cut short; copy or dump it again");
	if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64)
		return error_set(
			error, ERROR_FAILED,
			"it is not of a 64-bit x86 process, and heapcensus reads no other");
	size_t count = 0;
	if (!count_segments(dump, status.st_size, &header, &count, error))
		return false;
	g_autofree Elf64_Phdr *segments = g_new0(Elf64_Phdr, count + 1);
	if (!read_at(dump, header.e_phoff, segments, count * sizeof(*segments)))
		return damaged(error, "header");
	/* The kernel writes one section header at most, to hold a large count of segments. */
	dump->is_by_debugger = header.e_shoff && header.e_shnum != 1;
	GArray *other_parts = dump->other_parts;
	ranges_add(other_parts, range_at(0, header.e_phoff + count * sizeof(*segments)));
	for (const Elf64_Phdr *next = segments; next < segments + count; next++) {
		if ((next->p_filesz &&
		     !check_in_file(status.st_size, next->p_offset, next->p_filesz, error)) ||
		    !(next->p_type == PT_NOTE ? read_notes : take_segment)(dump, next, error))
			return false;
		if (next->p_type == PT_NOTE || next->p_vaddr == VSYSCALL_PAGE)
			ranges_add(other_parts, range_at(next->p_offset, next->p_filesz));
	}
	ranges_normalise(other_parts);
	dump->is_in_known_order = is_in_known_order(dump);
	g_array_sort(dump->segments, ranges_compare);
	return true;
}

static bool check_is_complete(const struct core_dump *dump, GError **error)
{
	if (!dump->name || dump->threads->len == 0)
		return damaged(error, "list of threads");
	if (dump->files->len == 0)
		return error_set(error, ERROR_FAILED,
				 "it does not list the process's files; raise "
				 "kernel.core_file_note_size_limit, or use gcore");
	if (!core_dump_find(dump, dump->first_stack) && !dump->is_by_debugger)
		return damaged(error, "list of segments");
	return core_dump_read(dump, dump->first_stack, &(char){0}, 1) ||
	       error_set(error, ERROR_FAILED,
			 "the process's memory was left out; write 0x33 to its "
			 "/proc/PID/coredump_filter, and dump it again");
}

struct core_dump *core_dump_open(int fd, GError **error)
{
	struct core_dump *dump = g_new0(struct core_dump, 1);
	dump->fd = fd;
	dump->segments = ARRAY_OF(struct core_segment);
	dump->files = ARRAY_OF(struct core_mapped_file);
	dump->threads = ARRAY_OF(struct thread);
	dump->other_parts = ranges_create();
	if (read_segments(dump, error) && check_is_complete(dump, error))
		return dump;
	core_dump_destroy(dump);
	return NULL;
}

void core_dump_destroy(struct core_dump *dump)
{
	for (size_t i = 0; i < dump->files->len; i++)
		g_free(core_dump_file(dump, i)->path);
	for (size_t i = 0; i < dump->threads->len; i++)
		g_bytes_unref(g_array_index(dump->threads, struct thread, i).vector_registers);
	g_array_unref(dump->segments);
	g_array_unref(dump->other_parts);
	g_array_unref(dump->files);
	g_array_unref(dump->threads);
	g_free(dump->name);
	g_free(dump->command_line);
	close(dump->fd);
	g_free(dump);
}

const struct core_segment *core_dump_find(const struct core_dump *dump, target_addr address)
{
	return ranges_find_element(dump->segments, address);
}

bool core_dump_read(const struct core_dump *dump, target_addr address, void *into, size_t size)
{
	const struct core_segment *segment = core_dump_find(dump, address);
	return segment &&
	       range_holds(range_at(segment->range.start, segment->dumped), address, size) &&
	       read_at(dump, segment->offset + (address - segment->range.start), into, size);
}

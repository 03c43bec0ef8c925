#include "source/file/core_layout.h"

/* Segments follow each other in the file. Only its other parts may have padding around them. */
static bool fills_the_file(const struct core_dump *dump)
{
	g_autoptr(GArray) parts = ranges_create();
	FOR_EACH_IN (const struct core_segment, segment, dump->segments) {
		struct range part = range_at(segment->offset, segment->dumped);
		if (segment->dumped)
			g_array_append_val(parts, part);
	}
	g_array_sort(parts, ranges_compare);
	for (size_t i = 0; i < parts->len; i++) {
		struct range part = ranges_at(parts, i);
		struct range gap = {i ? ranges_at(parts, i - 1).end : part.start, part.start};
		if (ranges_common_size(dump->other_parts, part) || gap.start > gap.end ||
		    (gap.start < gap.end && !ranges_common_size(dump->other_parts, gap)))
			return false;
	}
	return true;
}

static bool lie_apart(const struct core_dump *dump)
{
	for (size_t i = 1; i < dump->segments->len; i++)
		if (core_dump_segment(dump, i - 1)->range.end >
		    core_dump_segment(dump, i)->range.start)
			return false;
	return true;
}

static bool has_segment_for(const struct core_dump *dump, const GElf_Shdr *section)
{
	const struct core_segment *segment = core_dump_find(dump, section->sh_addr);
	return segment && segment->range.start == section->sh_addr &&
	       segment->dumped == section->sh_size && segment->offset == section->sh_offset &&
	       range_size(segment->range) == section->sh_size &&
	       !(segment->flags & PF_W) == !(section->sh_flags & SHF_WRITE) &&
	       !(segment->flags & PF_X) == !(section->sh_flags & SHF_EXECINSTR);
}

static bool agrees_with_sections(const struct core_dump *dump)
{
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(dump->fd, ELF_C_READ, NULL);
	bool agrees = true;
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; agrees && (section = elf_nextscn(elf, section));)
		agrees = gelf_getshdr(section, &header) &&
			 (header.sh_type != SHT_PROGBITS || !(header.sh_flags & SHF_ALLOC) ||
			  header.sh_addr >= TARGET_ADDRESS_END || has_segment_for(dump, &header));
	elf_end(elf);
	return agrees;
}

/* The kernel gives each mapping a segment, with all of it, none, or an ELF file's first page. */
static bool agrees_with_files(const struct core_dump *dump)
{
	for (size_t i = 0; i < dump->files->len; i++) {
		struct range file = core_dump_file(dump, i)->range;
		const struct core_segment *segment = core_dump_find(dump, file.start);
		if (!segment || segment->range.start != file.start ||
		    segment->range.end != file.end)
			return false;
	}
	FOR_EACH_IN (const struct core_segment, segment, dump->segments)
		if (segment->dumped > TARGET_PAGE && segment->dumped != range_size(segment->range))
			return false;
	return true;
}

/*
 * Only writable memory holds roots, so a segment that has lost that flag would make false leaks. A
 * first stack that is not writable is such a one.
 */
static bool has_writable_stack(const struct core_dump *dump)
{
	const struct core_segment *stack = core_dump_find(dump, dump->first_stack);
	return stack && stack->flags & PF_W;
}

bool core_layout_is_sound(const struct core_dump *dump)
{
	return lie_apart(dump) && fills_the_file(dump) && has_writable_stack(dump) &&
	       (dump->is_by_debugger ? agrees_with_sections(dump)
				     : dump->is_in_known_order && agrees_with_files(dump));
}

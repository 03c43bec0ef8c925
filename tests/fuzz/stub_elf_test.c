/* The stub's reading of ELF files, which a target chooses and a root stub opens. */
#include <fcntl.h>
#include <string.h>

#include "stub/elf_file.h"
#include "tests/support/fuzz.h"

static const struct sample {
	Elf64_Ehdr header;
	Elf64_Phdr segments[2];
	Elf64_Shdr sections[3];
	struct {
		Elf64_Nhdr header;
		char name[4], id[4];
	} note;
	char names[16];
} sample = {
	.header = {.e_ident = ELFMAG "\2",
		   .e_phoff = offsetof(struct sample, segments),
		   .e_phnum = 2,
		   .e_shoff = offsetof(struct sample, sections),
		   .e_shnum = 3,
		   .e_shstrndx = 2},
	.segments = {{.p_type = PT_LOAD, .p_filesz = 5000},
		     {.p_type = PT_NOTE,
		      .p_offset = offsetof(struct sample, note),
		      .p_filesz = sizeof(sample.note)}},
	.sections = {[1] = {.sh_name = 1,
			    .sh_type = SHT_NOTE,
			    .sh_offset = offsetof(struct sample, note),
			    .sh_size = sizeof(sample.note)},
		     {.sh_offset = offsetof(struct sample, names)}},
	.note = {{4, 4, NT_GNU_BUILD_ID}, "GNU", "abcd"},
	.names = "\0.note",
};

static void seed(GPtrArray *seeds)
{
	fuzz_add_seed(seeds, &sample, sizeof(sample));
}

static void feed(const uint8_t *bytes, size_t size)
{
	AUTO_CLOSE int fd = open(fuzz_file(bytes, size), O_RDONLY);
	struct elf_file elf;
	if (!elf_file_open(&elf, fd, 0))
		return;
	uint8_t section[64];
	struct build_id id = elf_file_build_id(&elf);
	size_t section_size = elf_file_read_section(&elf, ".note", section, sizeof(section));
	assert_true(id.size <= sizeof(id.bytes) && memmem(bytes, size, id.bytes, id.size));
	assert_true(section_size <= sizeof(section) && memmem(bytes, size, section, section_size));
	assert_int_equal(elf_file_span(&elf) % PAGE_BYTES, 0);
	if (size == sizeof(sample) && memcmp(bytes, &sample, size) == 0) {
		assert_memory_equal(id.bytes, "abcd", 4);
		assert_int_equal(section_size, sizeof(sample.note));
		assert_int_equal(elf_file_span(&elf), 2 * PAGE_BYTES);
	}
}

FUZZ_TEST(what_is_read_comes_from_the_file, .seed = seed, .feed = feed, .rounds = 3000)

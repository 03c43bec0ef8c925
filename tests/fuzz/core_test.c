/* Core files, through to a census's objects. The seed is one as small as a core can be. */
#include <elf.h>
#include <string.h>
#include <sys/procfs.h>

#include "base/address.h"
#include "tests/support/fuzz.h"

enum {
	PROGRAM = 0x400000,
	STACK = 0x7000000,
	SEGMENTS = 4,
};

static void add_note(GByteArray *notes, const char owner[8], uint32_t type, const void *body,
		     size_t size)
{
	Elf64_Nhdr header = {strlen(owner) + 1, size, type};
	g_byte_array_append(notes, (const uint8_t *)&header, sizeof(header));
	g_byte_array_append(notes, (const uint8_t *)owner, align_up(header.n_namesz, 4));
	g_byte_array_append(notes, body, size);
}

static GByteArray *make_notes(const char *program_path)
{
	GByteArray *notes = g_byte_array_new();
	struct elf_prpsinfo process = {.pr_pid = 7, .pr_fname = "shop", .pr_psargs = "shop -v"};
	struct elf_prstatus thread = {.pr_pid = 7};
	uint64_t vector[] = {AT_ENTRY, PROGRAM, AT_RANDOM, STACK, AT_NULL, 0};
	struct {
		uint64_t count, unit, mappings[2][3];
		char paths[64];
	} files = {2,
		   TARGET_PAGE,
		   {{PROGRAM, PROGRAM + TARGET_PAGE, 0},
		    {PROGRAM + TARGET_PAGE, PROGRAM + 2 * TARGET_PAGE, 1}},
		   ""};
	g_snprintf(files.paths, sizeof(files.paths), "%s%c%s", program_path, 0, program_path);
	add_note(notes, "CORE\0\0\0", NT_PRPSINFO, &process, sizeof(process));
	add_note(notes, "CORE\0\0\0", NT_PRSTATUS, &thread, sizeof(thread));
	add_note(notes, "LINUX\0\0", NT_X86_XSTATE, vector, sizeof(vector));
	add_note(notes, "CORE\0\0\0", NT_AUXV, vector, sizeof(vector));
	add_note(notes, "CORE\0\0\0", NT_FILE, &files, sizeof(files));
	return notes;
}

static void seed(GPtrArray *seeds)
{
	/* Its program is one that is sure to be there, and small. */
	static const char program_path[] = "/bin/true";
	g_autofree char *program = NULL;
	assert_true(g_file_get_contents(program_path, &program, NULL, NULL));
	g_autoptr(GByteArray) notes = make_notes(program_path);

	struct start {
		Elf64_Ehdr header;
		Elf64_Phdr segments[SEGMENTS];
	};
	uint64_t page = sizeof(struct start) + notes->len;
	struct start start = {
		.header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB},
			   .e_type = ET_CORE,
			   .e_machine = EM_X86_64,
			   .e_phoff = offsetof(struct start, segments),
			   .e_phentsize = sizeof(Elf64_Phdr),
			   .e_phnum = SEGMENTS},
		.segments = {{PT_NOTE, 0, sizeof(start), 0, 0, notes->len, 0, 0},
			     {PT_LOAD, PF_R, page, PROGRAM, 0, TARGET_PAGE, TARGET_PAGE, 0},
			     {PT_LOAD, PF_R, page, PROGRAM + TARGET_PAGE, 0, 0, TARGET_PAGE, 0},
			     {PT_LOAD, PF_R | PF_W, page + TARGET_PAGE, STACK, 0, TARGET_PAGE,
			      TARGET_PAGE, 0}},
	};
	g_autoptr(GByteArray) core = g_byte_array_new();
	g_byte_array_append(core, (const uint8_t *)&start, sizeof(start));
	g_byte_array_append(core, notes->data, notes->len);
	for (int copy = 0; copy < 2; copy++)
		g_byte_array_append(core, (const uint8_t *)program, TARGET_PAGE);
	assert_true(fuzz_analyse(core->data, core->len));
	fuzz_add_seed(seeds, core->data, core->len);
}

static void feed(const uint8_t *bytes, size_t size)
{
	fuzz_analyse(bytes, size);
}

FUZZ_TEST(any_core_gives_a_heap_or_an_error, .seed = seed, .feed = feed, .rounds = 300)

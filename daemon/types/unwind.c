#include "types/unwind.h"

#include <stdlib.h>

enum {
	MAX_FRAMES = 4096
};

/* By DWARF's numbers. */
static const enum cpu_register cpu_registers[LOCATION_REGISTER_COUNT] = {
	CPU_RAX, CPU_RDX, CPU_RCX, CPU_RBX, CPU_RSI, CPU_RDI, CPU_RBP, CPU_RSP, CPU_R8,
	CPU_R9,  CPU_R10, CPU_R11, CPU_R12, CPU_R13, CPU_R14, CPU_R15, CPU_RIP,
};

static bool survives_calls(unsigned number)
{
	enum cpu_register name = cpu_registers[number];
	return name == CPU_RBX || name == CPU_RBP || name == CPU_R12 || name == CPU_R13 ||
	       name == CPU_R14 || name == CPU_R15;
}

struct unwinder {
	const struct image *image;
	GHashTable *tables; /* Dwarf_CFI, by module */
	GHashTable *rows; /* Dwarf_Frame, by address: threads of a pool all wait at the same ones */
};

static void end_table(void *table)
{
	dwarf_cfi_end(table);
}

struct unwinder *unwind_create(const struct image *image)
{
	struct unwinder *unwinder = g_new(struct unwinder, 1);
	*unwinder = (struct unwinder){image, g_hash_table_new_full(NULL, NULL, NULL, end_table),
				      g_hash_table_new_full(NULL, NULL, NULL, free)};
	return unwinder;
}

void unwind_destroy(struct unwinder *unwinder)
{
	g_hash_table_destroy(unwinder->rows);
	g_hash_table_destroy(unwinder->tables);
	g_free(unwinder);
}

static Dwarf_Frame *find_row(struct unwinder *unwinder, const struct module *module,
			     target_addr code)
{
	Dwarf_Frame *row = g_hash_table_lookup(unwinder->rows, (void *)code);
	if (row || !module->file)
		return row;
	Dwarf_CFI *table = g_hash_table_lookup(unwinder->tables, module);
	if (!table && (table = dwarf_getcfi_elf(module->file->elf)))
		g_hash_table_insert(unwinder->tables, (void *)module, table);
	if (!table || dwarf_cfi_addrframe(table, code - module->bias, &row) != 0)
		return NULL;
	g_hash_table_insert(unwinder->rows, (void *)code, row);
	return row;
}

static void restore(const struct call_frame *frame, Dwarf_Frame *row, unsigned number,
		    struct call_frame *caller)
{
	Dwarf_Op room[3], *operations;
	size_t count;
	if (dwarf_frame_register(row, (int)number, room, &operations, &count) != 0)
		return;
	struct piece pieces[LOCATION_MAX_PIECES] = {
		{.address = frame->saved_at[number], .value = frame->registers[number]}};
	bool is_known =
		count ? location_evaluate(frame, (struct expression){NULL, operations, count},
					  TARGET_WORD, pieces) > 0
		      : survives_calls(number) && frame->known >> number & 1;
	if (is_known && pieces[0].address)
		is_known =
			image_read(frame->image, pieces[0].address, &pieces[0].value, TARGET_WORD);
	caller->registers[number] = pieces[0].value;
	caller->saved_at[number] = pieces[0].address;
	if (is_known)
		caller->known |= UINT32_C(1) << number;
}

/* Sets the frame's CFA, and finds its caller. */
static bool step(struct unwinder *unwinder, struct call_frame *frame, struct call_frame *caller)
{
	const struct module *module = modules_find(unwinder->image->modules, frame->code);
	Dwarf_Frame *row = module ? find_row(unwinder, module, frame->code) : NULL;
	Dwarf_Op *operations;
	size_t count;
	bool is_signal;
	frame->bias = module ? module->bias : 0;
	if (!row || dwarf_frame_info(row, NULL, NULL, &is_signal) != LOCATION_RETURN_ADDRESS ||
	    dwarf_frame_cfa(row, &operations, &count) != 0 ||
	    !location_number(frame, (struct expression){NULL, operations, count}, &frame->cfa))
		return false;
	*caller = (struct call_frame){.image = frame->image};
	for (unsigned number = 0; number < LOCATION_REGISTER_COUNT; number++)
		restore(frame, row, number, caller);
	/* A return address may be the first of the next function, or of another scope. */
	caller->code = caller->registers[LOCATION_RETURN_ADDRESS] - !is_signal;
	return caller->known >> LOCATION_RETURN_ADDRESS & 1 &&
	       (is_signal || frame->cfa > frame->registers[LOCATION_STACK_POINTER]);
}

void unwind_thread(struct unwinder *unwinder, const struct thread *thread, GArray *frames)
{
	struct call_frame frame = {.image = unwinder->image,
				   .known = (1 << LOCATION_REGISTER_COUNT) - 1,
				   .code = thread->registers[CPU_PROGRAM_COUNTER]};
	for (unsigned number = 0; number < LOCATION_REGISTER_COUNT; number++)
		frame.registers[number] = thread->registers[cpu_registers[number]];
	for (unsigned depth = 0; depth < MAX_FRAMES; depth++) {
		struct call_frame caller;
		bool has_caller = step(unwinder, &frame, &caller);
		g_array_append_val(frames, frame);
		if (!has_caller)
			break;
		frame = caller;
	}
}

#include "types/location.h"

#include <dwarf.h>

enum {
	STACK_DEPTH = 16
};

/* The state for one piece. */
struct machine {
	const struct call_frame *frame;
	uint64_t stack[STACK_DEPTH];
	unsigned depth;
	bool failed;
	bool is_value;        /* the top is the variable's value, and not its address */
	target_addr saved_at; /* where that value lies, if it is a saved register */
};

static void push(struct machine *machine, uint64_t value)
{
	if (machine->depth < STACK_DEPTH)
		machine->stack[machine->depth++] = value;
	else
		machine->failed = true;
}

static uint64_t pop(struct machine *machine)
{
	machine->failed |= !machine->depth;
	return machine->depth ? machine->stack[--machine->depth] : 0;
}

static void push_from(struct machine *machine, target_addr base, uint64_t offset)
{
	machine->failed |= !base;
	push(machine, base + offset);
}

static void push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
	if (number < LOCATION_REGISTER_COUNT && machine->frame->known >> number & 1)
		push(machine, machine->frame->registers[number] + offset);
	else
		machine->failed = true;
}

static void name_register(struct machine *machine, uint64_t number)
{
	push_register(machine, number, 0);
	machine->is_value = true;
	machine->saved_at = machine->failed ? 0 : machine->frame->saved_at[number];
}

static void dereference(struct machine *machine, uint64_t size)
{
	uint64_t value = 0;
	machine->failed |= size > sizeof(value) ||
			   !image_read(machine->frame->image, pop(machine), &value, size);
	push(machine, value);
}

static bool is_address(unsigned atom)
{
	return atom == DW_OP_addr || atom == DW_OP_addrx || atom == DW_OP_GNU_addr_index;
}

bool location_constant(Dwarf_Attribute *attribute, const Dwarf_Op *operation, uint64_t *value)
{
	Dwarf_Attribute indexed;
	switch (operation->atom) {
	case DW_OP_addr:
	case DW_OP_const4u:
	case DW_OP_const8u:
		*value = operation->number;
		return true;
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		return dwarf_getlocation_attr(attribute, operation, &indexed) == 0 &&
		       dwarf_formaddr(&indexed, value) == 0;
	case DW_OP_constx:
	case DW_OP_GNU_const_index:
		return dwarf_getlocation_attr(attribute, operation, &indexed) == 0 &&
		       dwarf_formudata(&indexed, value) == 0;
	default:
		return false;
	}
}

static void combine(struct machine *machine, unsigned atom)
{
	uint64_t right = pop(machine), left = pop(machine);
	switch (atom) {
	case DW_OP_plus:
		return push(machine, left + right);
	case DW_OP_minus:
		return push(machine, left - right);
	case DW_OP_mul:
		return push(machine, left * right);
	case DW_OP_and:
		return push(machine, left & right);
	case DW_OP_or:
		return push(machine, left | right);
	case DW_OP_shl:
		return push(machine, left << (right % 64));
	case DW_OP_shr:
		return push(machine, left >> (right % 64));
	case DW_OP_ge:
		return push(machine, (int64_t)left >= (int64_t)right);
	default:
		machine->failed = true;
	}
}

static void step(struct machine *machine, Dwarf_Attribute *attribute, const Dwarf_Op *operation)
{
	const struct call_frame *frame = machine->frame;
	uint64_t number = operation->number;
	if (location_constant(attribute, operation, &number))
		return push(machine, number + (is_address(operation->atom) ? frame->bias : 0));
	switch (operation->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(machine, operation->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(machine, number);
	case DW_OP_reg0 ... DW_OP_reg31:
		return name_register(machine, operation->atom - DW_OP_reg0);
	case DW_OP_regx:
		return name_register(machine, number);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(machine, operation->atom - DW_OP_breg0, number);
	case DW_OP_bregx:
		return push_register(machine, number, operation->number2);
	case DW_OP_fbreg:
		return push_from(machine, frame->base, number);
	case DW_OP_call_frame_cfa:
		return push_from(machine, frame->cfa, 0);
	case DW_OP_form_tls_address:
	case DW_OP_GNU_push_tls_address:
		return push_from(machine, frame->tls_block, pop(machine));
	case DW_OP_plus_uconst:
		return push(machine, pop(machine) + number);
	case DW_OP_deref:
		return dereference(machine, TARGET_WORD);
	case DW_OP_deref_size:
		return dereference(machine, number);
	case DW_OP_stack_value:
		machine->is_value = true;
		return;
	default:
		return combine(machine, operation->atom);
	}
}

static bool finish(struct machine *machine, uint64_t offset, uint64_t size, struct piece *piece)
{
	uint64_t top = pop(machine);
	if (machine->is_value)
		*piece = (struct piece){offset, MIN(size, TARGET_WORD), machine->saved_at, top};
	else
		*piece = (struct piece){offset, size, top, 0};
	return !machine->failed && (machine->is_value || top);
}

unsigned location_evaluate(const struct call_frame *frame, struct expression expression,
			   uint64_t size, struct piece pieces[LOCATION_MAX_PIECES])
{
	struct machine machine = {.frame = frame};
	unsigned count = 0;
	uint64_t offset = 0;
	for (size_t i = 0; i < expression.count && count < LOCATION_MAX_PIECES; i++) {
		const Dwarf_Op *operation = &expression.operations[i];
		if (operation->atom == DW_OP_bit_piece)
			return count;
		if (operation->atom != DW_OP_piece) {
			step(&machine, expression.attribute, operation);
			continue;
		}
		if (operation->number > size - offset)
			return count;
		count += finish(&machine, offset, operation->number, &pieces[count]);
		offset += operation->number;
		machine = (struct machine){.frame = frame};
	}
	return offset || count ? count : finish(&machine, 0, size, pieces);
}

bool location_number(const struct call_frame *frame, struct expression expression, uint64_t *number)
{
	struct machine machine = {.frame = frame};
	for (size_t i = 0; i < expression.count; i++)
		step(&machine, expression.attribute, &expression.operations[i]);
	*number = pop(&machine);
	return !machine.failed;
}

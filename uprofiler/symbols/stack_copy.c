#include "symbols/stack_copy.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

/* The bits above these hold the signature of a return address under pointer authentication. */
#define ADDRESS_MASK ((1ULL << 48) - 1)
#define MAX_OPERANDS 8

/* The state of a DWARF expression. */
struct evaluation {
	const struct stack_copy *stack;
	uint64_t cfa; /* the canonical frame address, which is the caller's stack pointer */
	uint64_t operands[MAX_OPERANDS];
	size_t count;
};

static bool read_word(const struct stack_copy *stack, remote_addr address, uint64_t *word)
{
	if (stack->bytes < sizeof(*word) || address - stack->start > stack->bytes - sizeof(*word))
		return false;
	memcpy(word, stack->data + (address - stack->start), sizeof(*word));
	return true;
}

static bool push(struct evaluation *state, uint64_t value)
{
	if (state->count == MAX_OPERANDS)
		return false;
	state->operands[state->count++] = value;
	return true;
}

static bool push_register(struct evaluation *state, uint64_t number, uint64_t offset)
{
	return number < ARCH_DWARF_REGS && push(state, state->stack->regs[number] + offset);
}

static bool apply_binary(uint8_t atom, uint64_t *left, uint64_t right)
{
	switch (atom) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_shl:
		*left = right < 64 ? *left << right : 0;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	default:
		return false;
	}
}

/* Applies one of the operations that compilers, PLT stubs and signal frames use. */
static bool apply(struct evaluation *state, const Dwarf_Op *op)
{
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		return push(state, op->atom - DW_OP_lit0);
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return push_register(state, op->atom - DW_OP_breg0, op->number);
	if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
		return push_register(state, op->number, op->atom == DW_OP_bregx ? op->number2 : 0);
	if (op->atom == DW_OP_call_frame_cfa)
		return push(state, state->cfa);
	if (!state->count)
		return false;

	uint64_t *top = &state->operands[state->count - 1];

	if (op->atom == DW_OP_deref)
		return read_word(state->stack, *top, top);
	if (op->atom == DW_OP_plus_uconst)
		return apply_binary(DW_OP_plus, top, op->number);
	return op->atom == DW_OP_stack_value ||
	       (--state->count && apply_binary(op->atom, top - 1, *top));
}

static bool evaluate(const struct stack_copy *stack, uint64_t cfa, const Dwarf_Op *ops,
		     size_t count, uint64_t *value)
{
	struct evaluation state = { .stack = stack, .cfa = cfa };

	for (size_t i = 0; i < count; i++) {
		if (!apply(&state, &ops[i]))
			return false;
	}
	if (state.count)
		*value = state.operands[state.count - 1];
	return state.count;
}

/* Sets *@value to the caller's register @number, unless the frame has left that as it was. */
static enum unwind_step restore_register(const struct stack_copy *stack, Dwarf_Frame *frame,
					 uint64_t cfa, int number, uint64_t *value)
{
	Dwarf_Op room[3], *ops;
	uint64_t result;
	size_t count;

	if (dwarf_frame_register(frame, number, room, &ops, &count))
		return UNWIND_LOST;
	if (!count)
		return ops ? UNWIND_OUTERMOST : UNWIND_CALLER;
	if (!evaluate(stack, cfa, ops, count, &result))
		return UNWIND_LOST;
	if (ops[count - 1].atom != DW_OP_stack_value && ops[count - 1].atom != DW_OP_regx)
		return read_word(stack, result, value) ? UNWIND_CALLER : UNWIND_LOST;
	*value = result;
	return UNWIND_CALLER;
}

/* Returns the rules for the link-time @address, for the caller to free, or NULL. */
static Dwarf_Frame *find_rules(const struct debuginfo *debug, uint64_t address)
{
	Dwarf_Frame *frame;
	Dwarf_Addr bias;

	if (!debug || !debug->module)
		return NULL;

	Dwarf_CFI *tables = dwfl_module_eh_cfi(debug->module, &bias);

	if (tables && !dwarf_cfi_addrframe(tables, address - bias, &frame))
		return frame;
	tables = dwfl_module_dwarf_cfi(debug->module, &bias);
	return tables && !dwarf_cfi_addrframe(tables, address - bias, &frame) ? frame : NULL;
}

bool stack_copy_covers(const struct debuginfo *debug, uint64_t address)
{
	AUTO_FREE Dwarf_Frame *frame = find_rules(debug, address);

	return frame;
}

static enum unwind_step follow_frame_pointer(struct stack_copy *stack)
{
	remote_addr record = stack->regs[ARCH_DWARF_FP];
	uint64_t return_address;

	if (record < stack->regs[ARCH_DWARF_SP] ||
	    !read_word(stack, record + sizeof(uint64_t), &return_address) ||
	    !read_word(stack, record, &stack->regs[ARCH_DWARF_FP]))
		return UNWIND_LOST;
	stack->regs[ARCH_DWARF_SP] = record + 2 * sizeof(uint64_t);
	stack->pc = (return_address & ADDRESS_MASK) - 1;
	return UNWIND_CALLER;
}

enum unwind_step stack_copy_unwind(struct stack_copy *stack, const struct debuginfo *debug,
				   uint64_t bias)
{
	AUTO_FREE Dwarf_Frame *frame = find_rules(debug, stack->pc - bias);
	struct stack_copy caller = *stack;
	bool is_signal_frame;
	Dwarf_Op *ops;
	size_t count;
	uint64_t cfa;

	if (!frame)
		return follow_frame_pointer(stack);

	int return_column = dwarf_frame_info(frame, NULL, NULL, &is_signal_frame);

	if (return_column < 0 || return_column >= ARCH_DWARF_REGS ||
	    dwarf_frame_cfa(frame, &ops, &count) || !evaluate(stack, 0, ops, count, &cfa))
		return UNWIND_LOST;
	/* Only the return address is essential. An epilogue has restored some registers already. */
	for (int number = 0; number < ARCH_DWARF_REGS; number++) {
		enum unwind_step step =
			restore_register(stack, frame, cfa, number, &caller.regs[number]);

		if (number == return_column && step != UNWIND_CALLER)
			return step;
	}
	caller.regs[ARCH_DWARF_SP] = cfa;
	caller.pc = (caller.regs[return_column] & ADDRESS_MASK) - !is_signal_frame;
	*stack = caller;
	return UNWIND_CALLER;
}

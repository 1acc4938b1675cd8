#include "symbols/frame_registers.h"

#include <dwarf.h>

#include "arch/arch.h"
#include "util/proc.h"

/* Returns the rules at @pc from .eh_frame or else .debug_frame, for the caller to free, or NULL. */
static Dwarf_Frame *rules_at(Dwfl *session, remote_addr pc)
{
	Dwfl_Module *module = dwfl_addrmodule(session, pc);
	Dwarf_Frame *rules;
	Dwarf_Addr bias;
	Dwarf_CFI *cfi = dwfl_module_eh_cfi(module, &bias);

	if (cfi && !dwarf_cfi_addrframe(cfi, pc - bias, &rules))
		return rules;
	cfi = dwfl_module_dwarf_cfi(module, &bias);
	return cfi && !dwarf_cfi_addrframe(cfi, pc - bias, &rules) ? rules : NULL;
}

/* Changes *@sp and *@fp from the values in the frame at @pc to those in its caller. */
static bool step_out(Dwfl *session, pid_t tid, remote_addr pc, remote_addr *sp, remote_addr *fp)
{
	AUTO_FREE Dwarf_Frame *rules = rules_at(session, pc);
	Dwarf_Op storage[3], *ops;
	size_t count;

	/* The caller's stack pointer is the canonical frame address (CFA). */
	if (!rules || dwarf_frame_cfa(rules, &ops, &count) || count != 1 ||
	    ops->atom != DW_OP_bregx ||
	    (ops->number != ARCH_DWARF_SP && ops->number != ARCH_DWARF_FP))
		return false;
	*sp = (ops->number == ARCH_DWARF_SP ? *sp : *fp) + ops->number2;
	if (dwarf_frame_register(rules, ARCH_DWARF_FP, storage, &ops, &count))
		return false;
	/* The frame pointer is unchanged, or saved at an offset from the CFA. */
	return !count || (count == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
			  ops[1].atom == DW_OP_plus_uconst &&
			  proc_read_memory(tid, *sp + ops[1].number, fp, sizeof(*fp)));
}

void frame_registers_find_sp(Dwfl *session, pid_t tid, frame_list *frames)
{
	uint64_t values[ARCH_DWARF_REGS];
	struct regs regs;

	if (!arch_get_regs(tid, &regs))
		return;
	arch_dwarf_regs(&regs, values);
	vec_each(frame, frames) {
		frame->sp = values[ARCH_DWARF_SP];
		if (!step_out(session, tid, frame->pc, &values[ARCH_DWARF_SP],
			      &values[ARCH_DWARF_FP]))
			break;
	}
}

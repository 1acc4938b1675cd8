/* Implements the register and calling conventions of arch.h for arm64. */
#include <string.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
/* This must follow sys/ptrace.h, whose names it would otherwise define as macros. */
#include <asm/ptrace.h>
#include <sys/uio.h>

#include "arch/arch.h"
#include "util/alloc.h"

#define BRK 0x00, 0x00, 0x20, 0xd4
#define SVC 0x01, 0x00, 0x00, 0xd4
#define LINK_REGISTER 30
/* NT_ARM_SSVE, which older headers lack. */
#define STREAMING_SVE_REGSET 0x40b

const unsigned char arch_trap[] = { BRK };
const unsigned char arch_syscall_then_trap[] = { SVC, BRK };

remote_addr arch_pc(const struct regs *regs)
{
	return regs->user.pc;
}

remote_addr arch_sp(const struct regs *regs)
{
	return regs->user.sp;
}

void arch_dwarf_regs(const struct regs *regs, uint64_t values[ARCH_DWARF_REGS])
{
	memcpy(values, regs->user.regs, sizeof(regs->user.regs));
	values[ARCH_DWARF_SP] = regs->user.sp;
}

uint64_t arch_argument(const struct regs *regs, int index)
{
	return regs->user.regs[index];
}

remote_addr arch_goroutine(const struct regs *regs)
{
	return regs->user.regs[28];
}

remote_addr arch_thread_pointer(pid_t tid)
{
	remote_addr pointer = 0;

	ptrace(PTRACE_GETREGSET, tid, NT_ARM_TLS, &(struct iovec){ &pointer, sizeof(pointer) });
	return pointer;
}

bool arch_has_memory_tags(void)
{
	/* HWCAP2_MTE, which older headers lack. */
	return getauxval(AT_HWCAP2) & 1 << 18;
}

void arch_set_pc(struct regs *regs, remote_addr pc)
{
	/* A pending branch target check belongs to the old address. */
	const uint64_t branch_type = 3 << 10;

	regs->user.pc = pc;
	regs->user.pstate &= ~branch_type;
}

/* Returns false: on arm64 the kernel moves the program counter back before the stop. */
bool arch_in_syscall(const struct regs *regs)
{
	(void)regs;
	return false;
}

remote_addr arch_trap_address(const struct regs *regs)
{
	return regs->user.pc;
}

void arch_set_syscall(struct regs *regs, const struct syscall *call)
{
	regs->user.regs[8] = call->number;
	memcpy(regs->user.regs, call->args, sizeof(call->args));
}

void arch_set_syscall_argument(struct regs *regs, int index, uint64_t value)
{
	regs->user.regs[index] = value;
}

bool arch_skip_syscall(pid_t tid)
{
	int none = -1;

	return !ptrace(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL,
		       &(struct iovec){ &none, sizeof(none) });
}

bool arch_interrupted_syscall(UNUSED const struct regs *regs, UNUSED struct syscall *call)
{
	return false;
}

/*
 * Saves the SVE or streaming SVE registers, if their header says that they are live. A system call
 * zeroes the SVE predicates and the upper bits of the vectors, and leaves streaming mode
 * (Documentation/arch/arm64/sve.rst and sme.rst).
 */
struct volatile_regs arch_save_volatile_regs(pid_t tid)
{
	static const int sets[] = { NT_ARM_SVE, STREAMING_SVE_REGSET };

	for (size_t i = 0; i < ARRAY_SIZE(sets); i++) {
		struct user_sve_header header;
		struct iovec vector = { &header, sizeof(header) };

		/* A processor may have either set without the other. */
		if (ptrace(PTRACE_GETREGSET, tid, sets[i], &vector) ||
		    (header.flags & SVE_PT_REGS_MASK) != SVE_PT_REGS_SVE ||
		    header.size <= sizeof(header))
			continue;
		vector = (struct iovec){ xcalloc(1, header.size), header.size };
		if (!ptrace(PTRACE_GETREGSET, tid, sets[i], &vector))
			return (struct volatile_regs){ sets[i], vector.iov_base, vector.iov_len };
		free(vector.iov_base);
	}
	return (struct volatile_regs){ 0 };
}

void arch_set_syscall_result(struct regs *regs, int64_t result)
{
	regs->user.regs[0] = result;
}

long arch_syscall_number(const struct regs *regs)
{
	return (long)regs->user.regs[8];
}

int64_t arch_syscall_result(const struct regs *regs)
{
	return (int64_t)regs->user.regs[0];
}

void arch_set_call(struct regs *regs, remote_addr function, uint64_t argument,
		   remote_addr stack_end)
{
	/* With Tag Check Override (PSTATE.TCO), a payload's untagged pointers work under MTE. */
	const uint64_t tag_check_override = 1 << 25;

	arch_set_pc(regs, function);
	regs->user.pstate |= tag_check_override;
	regs->user.regs[0] = argument;
	regs->user.sp = stack_end;
}

struct return_site arch_return_site(pid_t tid, const struct regs *entry, uint64_t top_of_stack)
{
	/* The bits that pointer authentication uses. The request fails where there is none. */
	struct {
		uint64_t data, code;
	} mask = { 0 };
	struct iovec vector = { &mask, sizeof(mask) };

	(void)top_of_stack;
	ptrace(PTRACE_GETREGSET, tid, NT_ARM_PAC_MASK, &vector);
	return (struct return_site){ entry->user.regs[LINK_REGISTER] & ~mask.code, entry->user.sp };
}

void arch_make_caller(unsigned char code[ARCH_CALLER_BYTES], remote_addr function)
{
	/* ldr x17, .+16; blr x17; nop; nop. Any call may clobber x17. */
	static const uint32_t call[] = { 0x58000091, 0xd63f0220, 0xd503201f, 0xd503201f };

	memcpy(mempcpy(code, call, sizeof(call)), &function, sizeof(function));
}

void arch_enter_caller(struct regs *regs, remote_addr caller)
{
	arch_set_pc(regs, caller);
}

/* Implements the register and calling conventions of arch.h for x86-64. */
#include <string.h>
#include <sys/ptrace.h>

#include "arch/arch.h"

const unsigned char arch_trap[] = { 0xcc };
const unsigned char arch_syscall_then_trap[] = { 0x0f, 0x05, 0xcc };

remote_addr arch_pc(const struct regs *regs)
{
	return regs->user.rip;
}

remote_addr arch_sp(const struct regs *regs)
{
	return regs->user.rsp;
}

void arch_dwarf_regs(const struct regs *regs, uint64_t values[ARCH_DWARF_REGS])
{
	const struct user_regs_struct *user = &regs->user;
	const uint64_t ordered[ARCH_DWARF_REGS] = { user->rax, user->rdx, user->rcx, user->rbx,
						    user->rsi, user->rdi, user->rbp, user->rsp,
						    user->r8,  user->r9,  user->r10, user->r11,
						    user->r12, user->r13, user->r14, user->r15,
						    user->rip };

	memcpy(values, ordered, sizeof(ordered));
}

uint64_t arch_argument(const struct regs *regs, int index)
{
	const uint64_t arguments[] = { regs->user.rdi, regs->user.rsi, regs->user.rdx,
				       regs->user.rcx, regs->user.r8,  regs->user.r9 };

	return arguments[index];
}

remote_addr arch_goroutine(const struct regs *regs)
{
	return regs->user.r14;
}

remote_addr arch_thread_pointer(pid_t tid)
{
	struct regs regs;

	return arch_get_regs(tid, &regs) ? regs.user.fs_base : 0;
}

bool arch_has_memory_tags(void)
{
	return false;
}

void arch_set_pc(struct regs *regs, remote_addr pc)
{
	regs->user.rip = pc;
	regs->user.orig_rax = -1;
}

bool arch_in_syscall(const struct regs *regs)
{
	return (int64_t)regs->user.orig_rax >= 0 && syscall_failed((int64_t)regs->user.rax);
}

remote_addr arch_trap_address(const struct regs *regs)
{
	return regs->user.rip - ARCH_TRAP_BYTES;
}

void arch_set_syscall(struct regs *regs, const struct syscall *call)
{
	regs->user.rax = call->number;
	regs->user.rdi = call->args[0];
	regs->user.rsi = call->args[1];
	regs->user.rdx = call->args[2];
	regs->user.r10 = call->args[3];
	regs->user.r8 = call->args[4];
	regs->user.r9 = call->args[5];
}

void arch_set_syscall_argument(struct regs *regs, int index, uint64_t value)
{
	unsigned long long *arguments[] = { &regs->user.rdi, &regs->user.rsi, &regs->user.rdx,
					    &regs->user.r10, &regs->user.r8,  &regs->user.r9 };

	*arguments[index] = value;
}

bool arch_skip_syscall(pid_t tid)
{
	return !ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.orig_rax), -1L);
}

bool arch_interrupted_syscall(const struct regs *regs, struct syscall *call)
{
	/* The kernel's __USER_CS. A 32-bit program numbers its calls differently. */
	const unsigned int code_segment_64 = 0x33;
	const struct user_regs_struct *user = &regs->user;

	*call = (struct syscall){ (long)user->orig_rax,
				  { user->rdi, user->rsi, user->rdx, user->r10, user->r8,
				    user->r9 },
				  (int64_t)user->rax };
	return call->number >= 0 && user->cs == code_segment_64;
}

struct volatile_regs arch_save_volatile_regs(pid_t tid)
{
	(void)tid;
	return (struct volatile_regs){ 0 };
}

void arch_set_syscall_result(struct regs *regs, int64_t result)
{
	regs->user.rax = result;
}

long arch_syscall_number(const struct regs *regs)
{
	return (long)regs->user.orig_rax;
}

int64_t arch_syscall_result(const struct regs *regs)
{
	return (int64_t)regs->user.rax;
}

void arch_set_call(struct regs *regs, remote_addr function, uint64_t argument,
		   remote_addr stack_end)
{
	arch_set_pc(regs, function);
	regs->user.rdi = argument;
	regs->user.rsp = stack_end - 8;
}

struct return_site arch_return_site(pid_t tid, const struct regs *entry, uint64_t top_of_stack)
{
	(void)tid;
	return (struct return_site){ top_of_stack, entry->user.rsp + 8 };
}

void arch_make_caller(unsigned char code[ARCH_CALLER_BYTES], remote_addr function)
{
	/* call *2(%rip); nop; nop */
	static const unsigned char call[] = { 0xff, 0x15, 2, 0, 0, 0, 0x90, 0x90 };

	memcpy(mempcpy(code, call, sizeof(call)), &function, sizeof(function));
}

void arch_enter_caller(struct regs *regs, remote_addr caller)
{
	/* Arguments on the stack must lie right above the return address. */
	regs->user.rsp += 8;
	arch_set_pc(regs, caller);
}

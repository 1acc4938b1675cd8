/* What the tracer needs to know about a processor. Each architecture has the same files. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/types.h>
#include <sys/uio.h>

#include "defs.h"
#include "util/page.h"

struct syscall {
	long number;
	uint64_t args[6];
	int64_t result;
};

static inline bool syscall_failed(int64_t result)
{
	return result < 0 && result >= -4095;
}

/* Code that the tracer writes into the target. */
extern const unsigned char arch_trap[ARCH_TRAP_BYTES];
extern const unsigned char arch_syscall_then_trap[ARCH_SYSCALL_BYTES + ARCH_TRAP_BYTES];

/* These read and write the registers of a stopped thread. They set errno when they fail. */
static inline bool arch_get_regs(pid_t tid, struct regs *regs)
{
	return !ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS,
		       &(struct iovec){ &regs->user, sizeof(regs->user) });
}

static inline bool arch_set_regs(pid_t tid, const struct regs *regs)
{
	return !ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS,
		       &(struct iovec){ (void *)&regs->user, sizeof(regs->user) });
}

remote_addr arch_pc(const struct regs *regs);
remote_addr arch_sp(const struct regs *regs);
/* One of the first three, at a function's entry. */
uint64_t arch_argument(const struct regs *regs, int index);
/* The register in which Go code keeps the running goroutine. */
remote_addr arch_goroutine(const struct regs *regs);
/* Also cancels any restart of a system call, which would move the program counter. */
void arch_set_pc(struct regs *regs, remote_addr pc);
/* Whether a thread that a signal has stopped is about to restart a system call, unseen at its pc.
 */
bool arch_in_syscall(const struct regs *regs);
/* The trap instruction that left a thread with @regs. */
remote_addr arch_trap_address(const struct regs *regs);

void arch_set_syscall(struct regs *regs, const struct syscall *call);
/* These two are for a thread that is stopped at the entry of a system call. */
void arch_set_syscall_argument(struct regs *regs, int index, uint64_t value);
bool arch_skip_syscall(pid_t tid);
/*
 * Fills in the system call from which a thread is returning at a signal stop. Returns false if
 * there is none, and always where ARCH_KEEPS_SYSCALL_ARGUMENTS is 0.
 */
bool arch_interrupted_syscall(const struct regs *regs, struct syscall *call);
int64_t arch_syscall_result(const struct regs *regs);
void arch_set_syscall_result(struct regs *regs, int64_t result);

/* The registers beyond struct regs that a system call does not preserve. All zeroes if none. */
struct volatile_regs {
	int set;
	void *data; /* for the caller to free */
	size_t bytes;
};

struct volatile_regs arch_save_volatile_regs(pid_t tid);

/* Sets up function(argument) on a stack that ends at @stack_end. It must never return. */
void arch_set_call(struct regs *regs, remote_addr function, uint64_t argument,
		   remote_addr stack_end);

struct return_site {
	remote_addr pc;
	remote_addr sp; /* after the return */
};

/* Where a function returns to, from the registers and the top word of the stack at its entry. */
struct return_site arch_return_site(pid_t tid, const struct regs *entry, uint64_t top_of_stack);

/*
 * Code that calls a function with a real call instruction, which keeps a shadow stack in step.
 * The function returns to ARCH_CALLER_RETURN bytes into it.
 */
void arch_make_caller(unsigned char code[ARCH_CALLER_BYTES], remote_addr function);
/* Turns the registers at a function's entry into those that enter it through @caller. */
void arch_enter_caller(struct regs *regs, remote_addr caller);

/* The way to flush a cache line here, for the instructions in insn.h. */
struct flush_method {
	uint32_t line_bytes;
	uint32_t variant;
};

struct flush_method arch_flush_method(void);
const char *arch_flush_name(struct flush_method method);
/* Under a hypervisor, as far as that shows. */
bool arch_is_virtual(void);

/* Whether this is a machine that QEMU defines, and so may be an emulated one. */
bool arch_is_qemu(void);
/* The processor's name, given the text of /proc/cpuinfo. */
char *arch_cpu_name(const char *cpuinfo);

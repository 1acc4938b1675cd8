/*
 * Declares what the tracer needs to know about a processor. Each architecture's folder implements
 * it, in files of the same names.
 */
#pragma once

#include <elf.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/types.h>
#include <sys/uio.h>

#include "defs.h"
#include "util/page.h"

/* These resume a thread, which then skips its next system call. Older C libraries lack them. */
#define REQUEST_SYSEMU 31
#define REQUEST_SYSEMU_SINGLESTEP 32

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

/* Returns the address of a fault. On arm64 a tracer sees it with the tag in its top byte. */
static inline remote_addr arch_fault_address(const siginfo_t *info)
{
	return (remote_addr)info->si_addr << 8 >> 8;
}

remote_addr arch_pc(const struct regs *regs);
remote_addr arch_sp(const struct regs *regs);
/* Fills @values with the registers in the order of their DWARF numbers. */
void arch_dwarf_regs(const struct regs *regs, uint64_t values[ARCH_DWARF_REGS]);
/* Returns argument @index, from 0 to 5, of the function at whose entry the thread is stopped. */
uint64_t arch_argument(const struct regs *regs, int index);
/* Returns the address of the running goroutine, which Go code keeps in a fixed register. */
remote_addr arch_goroutine(const struct regs *regs);
/* Returns the thread pointer of the stopped thread @tid, or 0. */
remote_addr arch_thread_pointer(pid_t tid);
/* Returns whether programs on this machine can tag their memory, as with arm64's MTE. */
bool arch_has_memory_tags(void);
/* Sets the program counter, and cancels any restart of a system call, which would move it. */
void arch_set_pc(struct regs *regs, remote_addr pc);
/*
 * Returns whether a thread at a signal stop is about to restart a system call, although its program
 * counter is still past the system call instruction.
 */
bool arch_in_syscall(const struct regs *regs);
/* Returns the address of the trap instruction that a thread with @regs has just hit. */
remote_addr arch_trap_address(const struct regs *regs);

void arch_set_syscall(struct regs *regs, const struct syscall *call);
/* These change an argument of a system call, or cancel the call, at its syscall-entry stop. */
void arch_set_syscall_argument(struct regs *regs, int index, uint64_t value);
bool arch_skip_syscall(pid_t tid);
/*
 * Fills in the system call from which a thread is returning at a signal stop. Returns false if
 * there is none, and always where ARCH_KEEPS_SYSCALL_ARGUMENTS is 0.
 */
bool arch_interrupted_syscall(const struct regs *regs, struct syscall *call);
/* Returns the number of the system call that a thread is in, or has just made. */
long arch_syscall_number(const struct regs *regs);
int64_t arch_syscall_result(const struct regs *regs);
void arch_set_syscall_result(struct regs *regs, int64_t result);

/*
 * The registers beyond struct regs that a system call does not preserve. Zeroed if there are none.
 */
struct volatile_regs {
	int set; /* the register set, for PTRACE_SETREGSET */
	void *data; /* for the caller to free */
	size_t bytes;
};

struct volatile_regs arch_save_volatile_regs(pid_t tid);

/* Sets up a call of @function(@argument), which must never return, on a stack at @stack_end. */
void arch_set_call(struct regs *regs, remote_addr function, uint64_t argument,
		   remote_addr stack_end);

struct return_site {
	remote_addr pc;
	remote_addr sp; /* the stack pointer after the return */
};

/* Returns a function's return site, given the registers and the top stack word at its entry. */
struct return_site arch_return_site(pid_t tid, const struct regs *entry, uint64_t top_of_stack);

/*
 * Generates a stub that calls @function with a real call instruction, which keeps a shadow stack
 * consistent. The function returns to offset ARCH_CALLER_RETURN in the stub.
 */
void arch_make_caller(unsigned char code[ARCH_CALLER_BYTES], remote_addr function);
/* Changes the registers at a function's entry so that it is called again by the stub at @caller. */
void arch_enter_caller(struct regs *regs, remote_addr caller);

/* How to flush a cache line on this processor, as arguments for insn_flush_line(). */
struct flush_method {
	uint32_t line_bytes;
	uint32_t variant;
};

struct flush_method arch_flush_method(void);
const char *arch_flush_name(struct flush_method method);
/* Returns whether the machine runs under a hypervisor, as far as that can be detected. */
bool arch_is_virtual(void);

/* Returns whether this is a QEMU machine, which may be an emulated one. */
bool arch_is_qemu(void);
/* Returns the processor's name, for the caller to free, given the text of /proc/cpuinfo. */
char *arch_cpu_name(const char *cpuinfo);

/* Defines the constants and the register file of x86-64. */
#pragma once

#include <elf.h>
#include <linux/audit.h>
#include <signal.h>
#include <sys/user.h>

#define ARCH_NAME "x86_64"
#define ARCH_COUNTER_NAME "tsc"
#define ARCH_VECTOR_NAMES "sse2", "avx2", "avx512"
#define ARCH_ZERO_NAME "clzero"
#define ARCH_ELF_MACHINE EM_X86_64
#define ARCH_AUDIT AUDIT_ARCH_X86_64
#define ARCH_VECTOR_REGSET NT_X86_XSTATE
/* The register set that holds the rights to protection keys. */
#define ARCH_KEYS_REGSET NT_X86_XSTATE
#define ARCH_DWARF_FP 6
#define ARCH_DWARF_SP 7
#define ARCH_DWARF_REGS 17
#define ARCH_TRAP_BYTES 1
#define ARCH_TRAP_SI_CODE SI_KERNEL
#define ARCH_SYSCALL_BYTES 2
#define ARCH_KEEPS_SYSCALL_ARGUMENTS 1
#define ARCH_CALLER_BYTES 16
#define ARCH_CALLER_RETURN 6
#define ARCH_JUMP_BYTES 5
#define ARCH_CLOCK_STUB_BYTES 16
/* The register sets that a function's arguments and thread-local variables need beside struct regs.
 */
#define ARCH_CALL_REGSETS NT_PRFPREG

struct regs {
	struct user_regs_struct user;
};

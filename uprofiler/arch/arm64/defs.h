/* Defines the constants and the register file of arm64. */
#pragma once

#include <elf.h>
#include <linux/audit.h>
#include <signal.h>
#include <sys/user.h>

#define ARCH_NAME "aarch64"
#define ARCH_COUNTER_NAME "cntvct_el0"
#define ARCH_VECTOR_NAMES "neon"
#define ARCH_ZERO_NAME "a dc zva of 64 bytes"
#define ARCH_ELF_MACHINE EM_AARCH64
#define ARCH_AUDIT AUDIT_ARCH_AARCH64
#define ARCH_VECTOR_REGSET NT_ARM_SVE
/* The register set that holds the rights to protection keys: NT_ARM_POE. */
#define ARCH_KEYS_REGSET 0x40f
#define ARCH_DWARF_FP 29
#define ARCH_DWARF_SP 31
#define ARCH_DWARF_REGS 32
#define ARCH_TRAP_BYTES 4
#define ARCH_TRAP_SI_CODE TRAP_BRKPT
#define ARCH_SYSCALL_BYTES 4
/* A system call's result overwrites its first argument, so only an entry stop shows them all. */
#define ARCH_KEEPS_SYSCALL_ARGUMENTS 0
#define ARCH_CALLER_BYTES 24
#define ARCH_CALLER_RETURN 8
#define ARCH_JUMP_BYTES 4
#define ARCH_CLOCK_STUB_BYTES 16
/* The register sets that a function's arguments and thread-local variables need beside struct regs.
 */
#define ARCH_CALL_REGSETS NT_PRFPREG, NT_ARM_TLS

struct regs {
	struct user_regs_struct user;
};

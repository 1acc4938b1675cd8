/*
 * Makes a thread that stands at a breakpoint do bbprof's work, and puts it back as it was. The
 * target's stack is never used, and its signals wait.
 */
#pragma once

#include <sys/syscall.h>

#include "ptrace/tracee.h"

/* Whether the target has a seccomp filter of its own, which might punish what is injected. */
bool remote_is_filtered(const struct tracee *tracee, pid_t tid);
/* Fails if so. */
FALLIBLE remote_check_allowed(const struct tracee *tracee, pid_t tid);

/* Room for a system call's arguments. Leaf functions keep data just below the stack pointer. */
static inline remote_addr remote_spare_stack(const struct regs *regs)
{
	return arch_sp(regs) - 512;
}

/* Fails if the call does, with a message that says bbprof could not do @what. */
FALLIBLE remote_syscall(struct tracee *tracee, pid_t tid, struct syscall *call, const char *what);

/*
 * Takes the frames from a private @range, whose contents are lost. *@dropped is false if the
 * kernel refuses, and nothing has changed then. The range must not hold the scratch code.
 */
FALLIBLE remote_drop_pages(struct tracee *tracee, pid_t tid, struct range range, bool *dropped);

/*
 * Clones the thread into a process that is bbprof's child, so the target never hears of it. The
 * @child is stopped, with the registers and signal mask of its parent.
 */
FALLIBLE remote_clone(struct tracee *tracee, pid_t tid, uint64_t flags, struct tracee *child);

/* Code that needs no relocation, and is entered at its first byte. */
struct blob {
	const unsigned char *start, *end;
};

/* Defines name_blob() as the build's image of a NAME.payload.c. */
#define REMOTE_BLOB(name, image)                                                              \
	asm(".pushsection .rodata\n" #name "_blob_start:\n.incbin \"" image "\"\n" #name      \
	    "_blob_end:\n.popsection");                                                       \
	__attribute__((visibility("hidden"))) extern const unsigned char name##_blob_start[], \
		name##_blob_end[];                                                            \
	static struct blob name##_blob(void)                                                  \
	{                                                                                     \
		return (struct blob){ name##_blob_start, name##_blob_end };                   \
	}

/* A blob in the target. Its stack ends where its data starts, on a page boundary. */
struct payload {
	remote_addr code;
	remote_addr data;
	uint64_t bytes; /* in all */
};

FALLIBLE remote_load(struct tracee *tracee, pid_t tid, struct blob blob, size_t data_bytes,
		     struct payload *payload);
/* A process that will be thrown away can do without this. */
FALLIBLE remote_unload(struct tracee *tracee, pid_t tid, struct payload payload);
/* Runs the payload on its data until it traps. */
FALLIBLE remote_call(struct tracee *tracee, pid_t tid, struct payload payload);

/* Lets injected calls run from a page of their own. All zeroes while they don't. */
struct spare_scratch {
	struct payload payload;
	remote_addr usual;
};

/* Each of these does nothing the second time. */
FALLIBLE remote_spare_scratch(struct tracee *tracee, pid_t tid, struct spare_scratch *spare);
FALLIBLE remote_default_scratch(struct tracee *tracee, pid_t tid, struct spare_scratch *spare);

/* What one stop adds to the stopwatch, though the target did nothing. */
struct latency {
	double trap_ticks;
	double syscall_ticks;
};

FALLIBLE remote_measure_latency(struct tracee *tracee, pid_t tid, struct latency *latency);

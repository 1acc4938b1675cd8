/*
 * Injects system calls and code into a thread that is stopped at a breakpoint, and restores the
 * thread afterwards. Injected code never runs on the target's stack, and the target's signals are
 * delayed meanwhile.
 */
#pragma once

#include <sys/mman.h>
#include <sys/syscall.h>

#include "ptrace/tracee.h"

/* These are from Linux 5.4, 5.18 and 6.1, and older C libraries lack them. */
#ifndef MADV_COLD
#define MADV_COLD 20
#endif
#ifndef MADV_DONTNEED_LOCKED
#define MADV_DONTNEED_LOCKED 24
#endif
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

/* Returns whether the target has its own seccomp filter, which may kill it for an injected call. */
bool remote_is_filtered(const struct tracee *tracee, pid_t tid);
/* Fails if remote_is_filtered() is true. */
FALLIBLE remote_check_allowed(const struct tracee *tracee, pid_t tid);

/*
 * Returns an unused stack address for the arguments of a system call. It is well below the stack
 * pointer, since leaf functions keep data just below that (the red zone).
 */
static inline remote_addr remote_spare_stack(const struct regs *regs)
{
	return arch_sp(regs) - 512;
}

/* Makes thread @tid run @call, and sets call->result. If the call fails, says "cannot @what". */
FALLIBLE remote_syscall(struct tracee *tracee, pid_t tid, struct syscall *call, const char *what);

/*
 * Takes a thread from a syscall-exit stop to an ordinary stop, before it runs another instruction.
 * Calls can be injected only there, since arm64 hides a register during a system call stop.
 */
FALLIBLE remote_leave_syscall(struct tracee *tracee, pid_t tid);
/* Makes the thread call madvise(). A refusal by the kernel is no error, and clears *@accepted. */
FALLIBLE remote_advise(struct tracee *tracee, pid_t tid, struct range range, int advice,
		       bool *accepted);

/*
 * Frees the frames of a private @range with MADV_DONTNEED, so its contents are lost. If the kernel
 * refuses, *@dropped is false and nothing has changed. The range must not hold the scratch code.
 */
FALLIBLE remote_drop_pages(struct tracee *tracee, pid_t tid, struct range range, bool *dropped);

/*
 * Clones the thread into a process that is bbprof's child, so the target never notices it. The
 * @child is left stopped, with the registers and signal mask of the thread.
 */
FALLIBLE remote_clone(struct tracee *tracee, pid_t tid, uint64_t flags, struct tracee *child);

/* Code that needs no relocation, and is entered at its first byte. */
struct blob {
	const unsigned char *start, *end;
};

/* Defines name_blob(), which returns the file @image that was built from a NAME.payload.c. */
#define REMOTE_BLOB(name, image)                                                              \
	asm(".pushsection .rodata\n" #name "_blob_start:\n.incbin \"" image "\"\n" #name      \
	    "_blob_end:\n.popsection");                                                       \
	__attribute__((visibility("hidden"))) extern const unsigned char name##_blob_start[], \
		name##_blob_end[];                                                            \
	static struct blob name##_blob(void)                                                  \
	{                                                                                     \
		return (struct blob){ name##_blob_start, name##_blob_end };                   \
	}

/* A blob that is mapped in the target. Its stack ends where its data starts, on a page boundary. */
struct payload {
	remote_addr code;
	remote_addr data;
	uint64_t bytes; /* total size of the code, the stack and the data */
};

/* Maps @blob into the target, along with a stack and @data_bytes of zeroed data. */
FALLIBLE remote_load(struct tracee *tracee, pid_t tid, struct blob blob, size_t data_bytes,
		     struct payload *payload);
/* Unmaps @payload. That is not needed in a process that will be killed. */
FALLIBLE remote_unload(struct tracee *tracee, pid_t tid, struct payload payload);
/* Runs the payload on its data until it traps. */
FALLIBLE remote_call(struct tracee *tracee, pid_t tid, struct payload payload);

/* A page from which system calls are injected in place of tracee->scratch. Zeroed while unused. */
struct spare_scratch {
	struct payload payload;
	remote_addr original; /* the value of tracee->scratch to go back to */
};

/* Maps a spare page, and points tracee->scratch at it. Does nothing if that is done already. */
FALLIBLE remote_use_spare_scratch(struct tracee *tracee, pid_t tid, struct spare_scratch *spare);
/* Restores tracee->scratch, and unmaps the spare page. Does nothing if there is none. */
FALLIBLE remote_restore_scratch(struct tracee *tracee, pid_t tid, struct spare_scratch *spare);

/* The time that one ptrace stop adds to the stopwatch, even if the target does nothing. */
struct latency {
	double trap_ticks;
	double syscall_ticks;
};

/* Measures the cost of a breakpoint stop and of a system call stop, by injecting empty calls. */
FALLIBLE remote_measure_latency(struct tracee *tracee, pid_t tid, struct latency *latency);

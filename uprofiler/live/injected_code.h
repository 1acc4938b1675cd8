/*
 * The code that times a live call inside the process: a payload that flushes pages, reads the clock
 * and enters the function, and for each return address a clock stub. Children do not inherit it.
 */
#pragma once

#include <sys/uio.h>

#include "live/call_job.h"
#include "ptrace/remote_call.h"

struct clock_stub {
	remote_addr site; /* the return address */
	remote_addr address; /* or 0 if there is no room for a stub within reach of the site */
};

/* A zeroed struct means that nothing is mapped. */
struct injected_code {
	struct payload payload;
	size_t job_capacity; /* in pages */
	VEC(struct clock_stub) stubs;
	VEC(remote_addr) stub_pages;
	remote_addr linked_site; /* where a jump to a stub is now, or 0 */
	bool opens_keys; /* a protection key has kept the payload from a page */

	/* About the thread that was last sent into the payload. */
	pid_t tid;
	struct regs entry;
	struct iovec key_rights; /* its ARCH_KEYS_REGSET at the entry, if opens_keys is set */
	bool was_turned_back; /* it has been taken back to the function's entry */
	remote_addr fault_address; /* the page that it could not access, or 0 */
};

/* Maps the payload, with room for a job of @pages. This and the next inject system calls. */
FALLIBLE injected_code_load(struct injected_code *code, struct tracee *tracee, pid_t tid,
			    size_t pages);
/* Adds a stub for the return address @site. It is no error if there is no room for one. */
FALLIBLE injected_code_add_stub(struct injected_code *code, struct tracee *tracee, pid_t tid,
				remote_addr site);
/* Returns whether injected_code_add_stub() could add anything for @site. */
bool injected_code_lacks_stub(const struct injected_code *code, remote_addr site);
bool injected_code_is_mapped(const struct injected_code *code);
FALLIBLE injected_code_unmap(struct injected_code *code, struct tracee *tracee, pid_t tid);
/* Zeroes @code, without touching the process. */
void injected_code_forget(struct injected_code *code);

FALLIBLE injected_code_write_job(const struct injected_code *code, const struct tracee *tracee,
				 const struct cold_job *job);
/* Makes thread @tid, which has the registers @entry at a function's entry, go on in the payload. */
FALLIBLE injected_code_enter(struct injected_code *code, const struct tracee *tracee, pid_t tid,
			     const struct regs *entry);
/* Returns when that thread entered the function, or 0 if it has not yet. */
uint64_t injected_code_start_ticks(const struct injected_code *code, const struct tracee *tracee);

/* Arms @site: with a jump to its stub if it has one, and otherwise with a breakpoint. */
FALLIBLE injected_code_link(struct injected_code *code, struct tracee *tracee, remote_addr site);
/* Turns that jump, if there is one, into a breakpoint. */
FALLIBLE injected_code_unlink(struct injected_code *code, struct tracee *tracee);

bool injected_code_contains(const struct injected_code *code, remote_addr pc);
/*
 * Changes the @regs of a thread in injected code to those with which it came there. Returns the
 * time that a stub has read. @fault describes the thread's fault, or is NULL.
 */
uint64_t injected_code_leave(struct injected_code *code, const struct tracee *tracee,
			     struct regs *regs, const siginfo_t *fault);

/*
 * Finds the pages that a live call touches, without disturbing the process. The call is run again
 * in a probe: a child of bbprof with an empty address space, which can make no system call. At each
 * page fault the probe gets a private copy of the process's page, so the faults are the answer.
 *
 * The process runs on meanwhile, so most copies are newer than the call. A replay may therefore go
 * another way than the call did, or crash. That only changes which pages are listed.
 */
#pragma once

#include "arch/arch.h"
#include "util/error.h"
#include "util/vec.h"

typedef VEC(remote_addr) address_list;

/* A thread's state within a call. A zeroed struct is empty. */
struct checkpoint {
	struct regs regs;
	VEC(struct volatile_regs) regsets;
	address_list pages; /* those that were copied while the thread was stopped */
	char *contents;
};

/* Saves the registers of the stopped thread @tid, the top of its stack, and @pages. */
void checkpoint_init(struct checkpoint *checkpoint, pid_t tid, const address_list *pages);
void checkpoint_deinit(struct checkpoint *checkpoint);

/* The first access to a page. */
struct touch {
	remote_addr address, pc;
};

typedef VEC(struct touch) touch_list;

/* A zeroed struct means that there is no probe. */
struct replay {
	pid_t pid;
	int memory; /* descriptor of the probe's /proc/PID/mem */
	struct regs initial; /* the registers with which the probe makes its own system calls */
};

FALLIBLE replay_init(struct replay *replay);
void replay_deinit(struct replay *replay);

struct replay_spec {
	pid_t source; /* the process whose pages are copied */
	struct return_site site; /* where the call returns to */
	uint64_t max_cpu_ns;
	size_t max_pages;
};

/*
 * Runs from @checkpoint until the call returns, and appends to @touches. It also ends at a system
 * call, which sets *@reached_syscall.
 */
FALLIBLE replay_run(struct replay *replay, const struct replay_spec *spec,
		    const struct checkpoint *checkpoint, touch_list *touches,
		    bool *reached_syscall);

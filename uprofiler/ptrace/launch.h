/* Starts the program under the tracer, with the user's privileges and a repeatable layout. */
#pragma once

#include "ptrace/tracee.h"
#include "util/signals.h"

/* What bbprof was started with. */
struct inheritance {
	struct signal_state signals;
	char **environment;
};

struct launcher {
	char *path;
	VEC(char *) argv;
	VEC(char *) environment;
	const struct signal_state *signals;
};

/* Looks @program up in PATH. @args ends with NULL. All three must outlive the launcher. */
FALLIBLE launcher_init(struct launcher *launcher, const char *program, char *const *args,
		       const struct inheritance *inheritance);
void launcher_deinit(struct launcher *launcher);
/* Fails for a file that cannot be run or would lose privileges by being traced, or a wrong /proc.
 */
FALLIBLE launcher_check(const struct launcher *launcher);

/*
 * Leaves @tracee stopped before the program's first instruction. With a hands-off @scheduling the
 * program takes over this process, and the call returns in a new one.
 */
FALLIBLE launcher_start(const struct launcher *launcher, const struct scheduling *scheduling,
			const int fds[3], uint64_t deadline_ns, struct tracee *tracee);

/* Whether a launched program gets the same addresses every time. */
bool launch_disables_aslr(void);

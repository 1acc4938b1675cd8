/* Finds clang, the compiler pass and the runtime's source, and runs clang with them. */
#pragma once

#include "bbprof/throttle.h"
#include "process/program.h"

struct compile_spec {
	bool is_cxx, all, naive;
	VEC(const char *) functions;
	struct bbprof_throttle throttle; /* accesses is 0 for no throttling */
	char *const *args; /* ends with NULL */
	const struct startup_env *startup;
};

/* Must be zeroed before toolchain_init(). */
struct toolchain {
	char *folder; /* the directory with the passes, the runtime and the headers */
	char *clang;
	char *pass; /* the path of the pass for this version of clang */
};

FALLIBLE toolchain_init(struct toolchain *toolchain);
void toolchain_deinit(struct toolchain *toolchain);
/* Replaces this process with the compiler, and so returns only on failure. */
FALLIBLE toolchain_exec(const struct toolchain *toolchain, const struct compile_spec *spec);

/* Finds clang and the files that go with it, and runs it with the pass and the runtime. */
#pragma once

#include "bbprof/throttle.h"
#include "process/program.h"

struct compile_spec {
	bool is_cxx, all, naive;
	VEC(const char *) functions;
	struct bbprof_throttle throttle; /* with no accesses for none */
	char *const *args; /* ends with NULL */
	const struct startup_env *startup;
};

/* All zeroes until toolchain_init(). */
struct toolchain {
	char *folder; /* of the passes, the runtime and the headers */
	char *clang;
	char *pass;
};

FALLIBLE toolchain_init(struct toolchain *toolchain);
void toolchain_deinit(struct toolchain *toolchain);
/* Becomes the compiler, and so returns only on failure. */
FALLIBLE toolchain_exec(const struct toolchain *toolchain, const struct compile_spec *spec);

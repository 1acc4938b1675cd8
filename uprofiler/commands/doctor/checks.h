/* The checks of "bbprof doctor". Wherever possible, a check tries the feature out. */
#pragma once

#include "ptrace/launch.h"

enum verdict {
	VERDICT_OK,
	VERDICT_WARN, /* bbprof works, but with limits */
	VERDICT_FAIL, /* bbprof cannot profile */
};

/* NULL-terminated. */
extern const char *const verdict_names[];

struct check {
	const char *name;
	enum verdict verdict;
	char *detail;
	char *hint; /* NULL if all is well */
};

typedef VEC(struct check) check_list;

void doctor_run_checks(const struct startup_env *startup, check_list *checks);
void check_list_deinit(check_list *checks);

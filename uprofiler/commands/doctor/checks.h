/* What works on this machine, found by trying it wherever that is possible. */
#pragma once

#include "ptrace/launch.h"

enum verdict {
	VERDICT_OK,
	VERDICT_WARN, /* bbprof works, and could work better */
	VERDICT_FAIL, /* bbprof cannot profile */
};

/* Ends with NULL. */
extern const char *const verdict_names[];

struct check {
	const char *name;
	enum verdict verdict;
	char *detail;
	char *hint; /* NULL if all is well */
};

typedef VEC(struct check) check_list;

void doctor_examine(const struct startup_env *startup, check_list *checks);
void check_list_deinit(check_list *checks);

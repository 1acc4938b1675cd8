/* A program to be started: its file, its arguments and its environment. */
#pragma once

#include "util/signals.h"
#include "util/vec.h"

/* What bbprof was started with. */
struct startup_env {
	struct signal_state signals;
	char **environment;
};

/* The lists end with NULL. It borrows their strings. */
struct program {
	char *path;
	VEC(char *) argv;
	VEC(char *) environment;
	const struct signal_state *signals;
};

/* Looks @name up in PATH. @args ends with NULL. Call program_deinit() even after a failure. */
FALLIBLE program_init(struct program *program, const char *name, char *const *args,
		      const struct startup_env *startup);
void program_deinit(struct program *program);
/* Adds NAME=VALUE to the environment. If NAME is there already, it changes only with @replace. */
void program_set_variable(struct program *program, char *setting, bool replace);
/* Fails if the file cannot be run, or would lose privileges by being traced, or /proc is wrong. */
FALLIBLE program_check_traceable(const struct program *program);

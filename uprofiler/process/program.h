/* Describes a program to be started: its file, its arguments and its environment. */
#pragma once

#include "util/signals.h"
#include "util/vec.h"

/* The signal state and the environment that bbprof was started with. */
struct startup_env {
	struct signal_state signals;
	char **environment;
};

/* Both lists end with NULL. Their strings are borrowed, not copied. */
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
/* Fails if the file cannot be run, if tracing would cost it privileges, or if /proc is unusable. */
FALLIBLE program_check_traceable(const struct program *program);

/* What the kernel and the dynamic loader have put into a new process. */
#pragma once

#include "memmap/mapping_table.h"
#include "ptrace/tracee.h"

/* Finds the program's entry point, which is reached once its libraries are loaded. */
FALLIBLE loader_entry_point(const struct tracee *tracee, remote_addr *entry);

/* The program, and then its libraries in the loader's order. A zeroed list is empty. */
struct loaded_objects {
	VEC(struct object *) objects;
	VEC(mapping_id) mappings;
	VEC(uint64_t) biases;
	/* The function that the loader calls around each change of its list (r_brk), or 0. */
	remote_addr hook;
};

/*
 * Lists the loaded objects. The program must have reached its entry point, and thread @tid must be
 * stopped.
 */
FALLIBLE loader_list(const struct tracee *tracee, pid_t tid, struct mapping_table *mappings,
		     bool with_libraries, struct loaded_objects *loaded);
void loaded_objects_deinit(struct loaded_objects *loaded);

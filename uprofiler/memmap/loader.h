/* What the kernel and the dynamic loader have put into a new process. */
#pragma once

#include "memmap/mapping_table.h"
#include "ptrace/tracee.h"

/* The program's own first instruction, which runs once its libraries are loaded. */
FALLIBLE loader_entry_point(const struct tracee *tracee, remote_addr *entry);

/* The program, and then its libraries in the loader's order. All zeroes is none. */
struct loaded_objects {
	VEC(struct object *) objects;
	VEC(mapping_id) mappings;
	VEC(uint64_t) biases;
	remote_addr
		hook; /* a function that the loader calls around each change of its list, or 0 */
};

/* The program's entry point has been reached, and thread @tid is stopped. */
FALLIBLE loader_list(const struct tracee *tracee, pid_t tid, struct mapping_table *mappings,
		     bool with_libraries, struct loaded_objects *loaded);
void loaded_objects_deinit(struct loaded_objects *loaded);

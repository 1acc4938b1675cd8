/* What the kernel and the dynamic loader have put into a new process. */
#pragma once

#include "tracee/catalog.h"
#include "tracee/tracee.h"

/* The program's own first instruction, which runs once its libraries are loaded. */
FALLIBLE loader_entry_point(const struct tracee *tracee, remote_addr *entry);

/* Finds @name in the program and, if its entry point has been reached, in its libraries. */
FALLIBLE loader_find_function(const struct tracee *tracee, struct catalog *catalog,
			      remote_addr entry, bool with_libraries, const char *name,
			      remote_addr *function);

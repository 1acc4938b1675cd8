/*
 * Finds a separate debug file: beside the object, in .debug, in /usr/lib/debug, and in the cache of
 * the debuginfod client. A file must have the right build ID or checksum. None is ever downloaded.
 */
#pragma once

#include <elfutils/libdwfl.h>

/* Makes the search for @module also cover the files that process @pid sees, unless that is 0. */
void debug_file_set_process(Dwfl_Module *module, pid_t pid);
/* Implements the find_debuginfo callback of libdw. The descriptor is closed on exec. */
int debug_file_find(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
		    const char *path, const char *link, GElf_Word checksum, char **found);

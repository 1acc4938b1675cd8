/* An object's debugging information, in the file itself or in a separate one. */
#pragma once

#include <libelf.h>
#include <stdint.h>

#include "util/vec.h"

/* A zeroed structure has no information. All addresses here are link-time addresses. */
struct debug {
	struct Dwfl *session;
	struct Dwfl_Module *module;
};

/* False in a build without libdw, where the functions here and in unwinder.h find nothing. */
extern const bool debug_is_built;

/* Starts a libdw session whose files are closed on exec. Returns NULL on failure. */
struct Dwfl *debug_begin(void);

/*
 * Loads the debugging information of @path. A separate debug file is looked for beside it, in
 * .debug and in /usr/lib/debug, but never on the network.
 */
void debug_init(struct debug *debug, const char *path);
void debug_deinit(struct debug *debug);

/* Returns the separate debug file that has a stripped object's full symbol table, or NULL. */
Elf *debug_symbol_file(const struct debug *debug);

typedef VEC(const char *) name_list;

/* Adds the functions into which the function @name was inlined to @inliners. */
void debug_find_inliners(const struct debug *debug, const char *name, name_list *inliners);
/* Returns the source file of the compilation unit at @address, or NULL. */
const char *debug_source_file(const struct debug *debug, uint64_t address);
/*
 * Returns false if the unwinding tables show that @address is not a function's first instruction.
 */
bool debug_may_be_entry(const struct debug *debug, uint64_t address);

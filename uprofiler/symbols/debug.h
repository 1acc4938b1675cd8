/* An object's debugging information, in the file itself or in a separate one. */
#pragma once

#include <libelf.h>
#include <stdint.h>

#include "util/vec.h"

/* All zeroes is none. Addresses are as linked. */
struct debug {
	struct Dwfl *session;
	struct Dwfl_Module *module;
};

/* False in a build without libdw, which finds nothing here and in frames.h. */
extern const bool debug_is_built;

/* A session of libdw's whose files are closed at exec, or NULL. */
struct Dwfl *debug_begin(void);

/* Looks beside the file, in .debug and in /usr/lib/debug, and never on the network. */
void debug_init(struct debug *debug, const char *path);
void debug_deinit(struct debug *debug);

/* The separate file that has the full symbol table of a stripped one, or NULL. */
Elf *debug_symbol_file(const struct debug *debug);

typedef VEC(const char *) name_list;

/* Adds the functions that have a copy of the function @name in them. */
void debug_find_inliners(const struct debug *debug, const char *name, name_list *inliners);
/* The file that was compiled into the code at @address, or NULL. */
const char *debug_source_file(const struct debug *debug, uint64_t address);
/* False if the unwinding tables show that a function's frame is in use at @address. */
bool debug_may_be_entry(const struct debug *debug, uint64_t address);

/* An object's debugging information, in the file itself or in a separate one. */
#pragma once

#include <elfutils/libdwfl.h>

#include "util/vec.h"

/* All zeroes is none. Addresses are as linked. */
struct debug {
	Dwfl *session;
	Dwfl_Module *module;
};

/* libdw's own, but the files that they open are closed at exec. */
extern const Dwfl_Callbacks debug_callbacks;

/* Looks beside the file, in .debug and in /usr/lib/debug, and never on the network. */
void debug_init(struct debug *debug, const char *path);
void debug_deinit(struct debug *debug);

typedef VEC(const char *) name_list;

/* Adds the functions that have a copy of the function @name in them. */
void debug_find_inliners(const struct debug *debug, const char *name, name_list *inliners);
/* The file that was compiled into the code at @address, or NULL. */
const char *debug_source_file(const struct debug *debug, uint64_t address);
/* False if the unwinding tables show that a function's frame is in use at @address. */
bool debug_may_be_entry(const struct debug *debug, uint64_t address);

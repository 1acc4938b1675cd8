/* The source code behind an address: its line, and the functions that are inlined there. */
#pragma once

#include <stdint.h>

#include "util/vec.h"

struct Dwfl_Module;

/* The strings last as long as the module. */
struct source_scope {
	const char *symbol, *file;
	int line;
};

typedef VEC(struct source_scope) scope_list;

/*
 * Returns the functions at @pc, from the innermost inlined one out to the function that contains
 * them all. The list is empty if there are no line numbers.
 */
scope_list scopes_at(struct Dwfl_Module *module, uint64_t pc);
/* Returns the file that was compiled to give the function at @pc, or NULL. */
const char *scopes_source_file(struct Dwfl_Module *module, uint64_t pc);

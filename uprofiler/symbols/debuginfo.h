/* An object's debugging information, in the file itself or in a separate one. */
#pragma once

#include <libelf.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/vec.h"

/* A zeroed structure has no information. All addresses here are link-time addresses. */
struct debuginfo {
	struct Dwfl *session;
	struct Dwfl_Module *module;
};

/* False in a build without libdw, where the functions here and in unwinder.h find nothing. */
extern const bool debug_is_built;

/* Starts a libdw session whose files are closed on exec. Returns NULL on failure. */
struct Dwfl *debuginfo_begin(void);

/*
 * Loads the debugging information of the open file @fd, which process @pid knows as @path. See
 * debug_file.h for where a separate debug file is looked for.
 */
void debuginfo_init(struct debuginfo *debug, int fd, const char *path, pid_t pid);
void debuginfo_deinit(struct debuginfo *debug);

/* Returns the separate debug file that has a stripped object's full symbol table, or NULL. */
Elf *debuginfo_symbol_file(const struct debuginfo *debug);

typedef VEC(const char *) name_list;

/* Adds the functions into which the function @name was inlined to @inliners. */
void debuginfo_find_inliners(const struct debuginfo *debug, const char *name, name_list *inliners);
/* Returns "FILE:LINE" where the variable at @address is declared, or NULL. The caller frees it. */
char *debuginfo_variable_source(const struct debuginfo *debug, uint64_t address);
/* Returns "FILE:LINE" of the instruction at @address, or NULL. The caller frees it. */
char *debuginfo_source_line(const struct debuginfo *debug, uint64_t address);
/* Returns the file that was compiled to give the function at @address, or NULL. */
const char *debuginfo_source_file(const struct debuginfo *debug, uint64_t address);
/*
 * Returns false if the unwinding tables show that @address is not a function's first instruction.
 */
bool debuginfo_may_be_entry(const struct debuginfo *debug, uint64_t address);
/* Whether the information is compressed with zstd, and this libdw cannot read that. */
bool debuginfo_needs_zstd(const struct debuginfo *debug);

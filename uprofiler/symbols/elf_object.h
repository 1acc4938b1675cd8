/* An ELF program or library: where it loads, which build it is, and its symbols. */
#pragma once

#include <gelf.h>

#include "symbols/debuginfo.h"
#include "util/error.h"
#include "util/page.h"
#include "util/vec.h"

struct symbol {
	const char *name;
	uint64_t address; /* the link-time address */
	uint64_t bytes;
	unsigned char type; /* STT_FUNC, STT_GNU_IFUNC, STT_OBJECT, or STT_NOTYPE for a label */
	bool local;
	bool old_version; /* a non-default version, kept for programs linked long ago */
	const char *version; /* or NULL */
	const char *file; /* the source file of a local symbol, or NULL */
};

struct object {
	char *path;
	Elf *elf;
	char *build_id; /* a hash of the loaded bytes if the linker left none */
	uint64_t entry;
	struct range span; /* the link-time range of all segments, in whole pages */
	struct range dynamic; /* the link-time range of the dynamic section */
	bool has_interpreter;
	bool stripped; /* neither the file nor a separate debug file has a full symbol table */
	bool calls_dlopen, calls_exec;
	bool is_go;
	struct debuginfo debug;
	VEC(GElf_Phdr) segments;
	VEC(struct symbol) symbols; /* sorted by address */
	uint64_t *max_end; /* max_end[i]: the highest end address among symbols 0 to i */
};

bool object_is_script(const char *path);
/* Whether @path has the name of a shell, or of a tool that runs another program, such as env. */
bool object_is_wrapper(const char *path);
/* Opens an ELF file. Fails unless it is an intact program or library for this architecture. */
FALLIBLE object_open(const char *path, struct object **object);
/*
 * Does the same for the open file @fd, which process @pid knows as @path. The path is used for
 * messages and to look for a debug file. A @pid of 0 stands for bbprof itself.
 */
FALLIBLE object_open_fd(int fd, const char *path, pid_t pid, struct object **object);
void object_close(struct object *object);

/* Returns the file's contents for @bytes at a link-time @address, or NULL if it lacks any. */
const void *object_bytes_at(const struct object *object, uint64_t address, uint64_t bytes);
bool object_has_code_at(const struct object *object, uint64_t address);
/* Whether two objects have the same build ID, or else the same code and constants. */
bool object_is_same_build(const struct object *a, const struct object *b);
/* Returns the contents of the first section of @type and fills in its @header, or returns NULL. */
Elf_Data *elf_section_data(Elf *elf, GElf_Word type, GElf_Shdr *header);

/*
 * Computes the load bias, which the loader added to link-time addresses, from one executable
 * mapping of the file. Returns false if no executable segment has @file_offset.
 */
bool object_bias(const struct object *object, remote_addr start, uint64_t file_offset,
		 uint64_t *bias);
/* Returns the symbol that fills most of the link-time @range, or NULL. */
const struct symbol *object_main_symbol(const struct object *object, struct range range);

/* An ELF program or library: where it loads, which build it is, and its symbols. */
#pragma once

#include <gelf.h>

#include "symbols/debug.h"
#include "util/error.h"
#include "util/page.h"
#include "util/vec.h"

struct symbol {
	const char *name;
	uint64_t address; /* as linked */
	uint64_t bytes;
	unsigned char type; /* STT_FUNC, STT_GNU_IFUNC or STT_OBJECT */
	bool local;
	bool old_version; /* kept for programs linked long ago */
	const char *version; /* or NULL */
	const char *file; /* the source of a local one, or NULL */
};

struct object {
	char *path;
	Elf *elf;
	char *build_id; /* a hash of the loaded bytes if the linker left none */
	uint64_t entry;
	struct range span; /* all segments, in whole pages, as linked */
	struct range dynamic; /* the dynamic section, as linked */
	bool has_interpreter;
	bool stripped; /* and has no separate debug file */
	bool calls_dlopen, calls_exec;
	bool is_go;
	struct debug debug;
	VEC(GElf_Phdr) segments;
	VEC(struct symbol) symbols; /* by address */
	uint64_t *reach; /* the highest end among the symbols up to each one */
};

bool object_is_script(const char *path);
/* Whether it has the name of a shell, or of a tool such as env. */
bool object_is_wrapper(const char *path);
/* Fails for anything but a whole program or library for this architecture. */
FALLIBLE object_open(const char *path, struct object **object);
void object_close(struct object *object);

/* What the loader added to linked addresses, given one executable mapping of the file. */
bool object_bias(const struct object *object, remote_addr start, uint64_t file_offset,
		 uint64_t *bias);
/* The symbol that fills most of the linked @range, or NULL. */
const struct symbol *object_main_symbol(const struct object *object, struct range range);

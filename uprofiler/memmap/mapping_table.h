/* The names of mappings, which all runs of a program share, and the ELF files behind them. */
#pragma once

#include <time.h>

#include "memmap/maps.h"
#include "symbols/elf_object.h"

typedef uint32_t mapping_id;

enum {
	MAPPING_HEAP,
	MAPPING_STACK, /* the stack of the thread that runs the function */
	MAPPING_MAIN_STACK, /* the main thread's stack, if the function runs on another thread */
	MAPPING_FIRST_FILE,
	MAPPING_PROGRAM = MAPPING_FIRST_FILE,
	/* Anonymous mappings count up from here, in order of creation. */
	MAPPING_FIRST_ANON = 1 << 24,
};

/* An address through which a call can be left without returning. See target/nonlocal_exit.h. */
struct nonlocal_exit {
	remote_addr address;
	const struct exit_kind *kind;
};

struct mapping_table_file {
	char *path;
	char *name;
	uint32_t ordinal; /* of a temporary file, from 1; otherwise 0 */
	struct object *object;
	/* The file that @object was last seen mapped from, as the kernel showed it. */
	char *mapped_path;
	dev_t device;
	ino_t inode;
	VEC(struct nonlocal_exit) nonlocal_exits; /* with link-time addresses */
	bool searched; /* @nonlocal_exits has been filled in */
};

struct mapping_table {
	struct timespec start; /* a file that is created after this is a run's temporary file */
	VEC(struct mapping_table_file) files;
	pid_t pid; /* the process whose view of the files counts, or 0 for bbprof's own */
};

FALLIBLE mapping_table_init(struct mapping_table *mappings, const char *program_path);
/* Sets up the table for a process that is running, perhaps in another mount namespace. */
FALLIBLE mapping_table_init_running(struct mapping_table *mappings, pid_t pid);
void mapping_table_deinit(struct mapping_table *mappings);

/*
 * Returns the id of a file, adding it if it is new. @real_file is the path as the kernel shows it.
 * Files with the same base name in different folders get different names.
 */
mapping_id mapping_table_file(struct mapping_table *mappings, const char *real_file);
/*
 * Returns the id of a run's @ordinal-th temporary file. Its path may differ in every run, or be the
 * same as another's, so only the first run's @real_file gives it its name.
 */
mapping_id mapping_table_temporary(struct mapping_table *mappings, uint32_t ordinal,
				   const char *real_file);
/* Whether the file at @path has no name, or was created by a run of the program. */
bool mapping_table_is_temporary(const struct mapping_table *mappings, const char *path);
/*
 * Returns the ELF object that is mapped at @vma and sets *@id, or returns NULL if there is none. A
 * library keeps its id if it is deleted, or if each run unpacks it under another name.
 */
struct object *mapping_table_load(struct mapping_table *mappings, const struct maps *maps,
				  const struct vma *vma, mapping_id *id);
/* Returns the mapping's ELF object, or NULL if none has been loaded. */
struct object *mapping_table_object(const struct mapping_table *mappings, mapping_id id);
/* Returns the mapping's name in valid UTF-8, for the caller to free. */
char *mapping_table_name(const struct mapping_table *mappings, mapping_id id);

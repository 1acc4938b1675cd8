/* The names of mappings, which all runs of a program share, and the ELF files behind them. */
#pragma once

#include "symbols/object.h"

typedef uint32_t mapping_id;

enum {
	MAPPING_HEAP,
	MAPPING_STACK, /* of the thread that runs the function */
	MAPPING_MAIN_STACK, /* when the function runs on another thread */
	MAPPING_FIRST_FILE,
	MAPPING_PROGRAM = MAPPING_FIRST_FILE,
	MAPPING_FIRST_ANON = 1 << 24, /* and on, in order of creation */
};

/* A place in the code through which a call can be left. See escape.h. */
struct nonlocal_exit {
	remote_addr address;
	const struct exit_kind *way;
};

struct mapping_table_file {
	char *path;
	char *name;
	struct object *object;
	bool tried; /* to open it as an object */
	VEC(struct nonlocal_exit) nonlocal_exits; /* as linked */
	bool searched; /* for those */
};

struct mapping_table {
	VEC(struct mapping_table_file) files;
};

FALLIBLE mapping_table_init(struct mapping_table *mappings, const char *program_path);
void mapping_table_deinit(struct mapping_table *mappings);

/* @path is as the kernel shows it. Files in different folders get different names. */
mapping_id mapping_table_file(struct mapping_table *mappings, const char *real_file);
/* Opens a file that is mapped as code. NULL if it is no ELF object. */
struct object *mapping_table_load(struct mapping_table *mappings, mapping_id id);
/* NULL unless the mapping has been loaded. */
struct object *mapping_table_object(const struct mapping_table *mappings, mapping_id id);
/* In valid UTF-8, for the caller to free. */
char *mapping_table_name(const struct mapping_table *mappings, mapping_id id);

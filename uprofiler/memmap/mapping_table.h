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
struct escape {
	remote_addr address;
	const struct way *way;
};

struct catalog_file {
	char *path;
	char *name;
	struct object *object;
	bool tried; /* to open it as an object */
	VEC(struct escape) escapes; /* as linked */
	bool searched; /* for those */
};

struct catalog {
	VEC(struct catalog_file) files;
};

FALLIBLE catalog_init(struct catalog *catalog, const char *program_path);
void catalog_deinit(struct catalog *catalog);

/* @path is as the kernel shows it. Files in different folders get different names. */
mapping_id catalog_file(struct catalog *catalog, const char *real_file);
/* Opens a file that is mapped as code. NULL if it is no ELF object. */
struct object *catalog_load(struct catalog *catalog, mapping_id id);
/* NULL unless the mapping has been loaded. */
struct object *catalog_object(const struct catalog *catalog, mapping_id id);
/* In valid UTF-8, for the caller to free. */
char *catalog_name(const struct catalog *catalog, mapping_id id);

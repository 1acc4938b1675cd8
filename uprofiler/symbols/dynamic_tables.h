/* Finds the tables of an object's dynamic symbols, also if it has no section headers. */
#pragma once

#include "symbols/elf_object.h"

/* A table that the object lacks is NULL, which the gelf_get functions take as an empty one. */
struct dynamic_tables {
	Elf_Data *symbols;
	Elf_Data *strings;
	Elf_Data *versions; /* the version of each symbol */
	Elf_Data *definitions; /* the names of the versions */
};

struct dynamic_tables dynamic_tables_find(const struct object *object);
/* Returns the string at @offset, or NULL if it does not lie within the table. */
const char *dynamic_tables_string(const struct dynamic_tables *tables, size_t offset);

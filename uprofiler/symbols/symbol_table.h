/* Collects an object's symbols from the tables that it or its debug file has. */
#pragma once

#include "symbols/elf_object.h"

/* Fills in the symbols of @object, whose segments and debugging information must be loaded. */
void symbol_table_read(struct object *object);

/* Reads the functions of a stripped Go program from its runtime's own table, .gopclntab. */
#pragma once

#include "symbols/elf_object.h"

/* Adds the functions to the object's symbols, and returns whether it has found the table. */
bool go_symbols_read(struct object *object);

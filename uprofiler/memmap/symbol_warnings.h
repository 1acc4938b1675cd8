/* Warnings that the measured function may not be the one meant, or that its source is unknown. */
#pragma once

#include "memmap/mapping_table.h"
#include "util/warning.h"

/*
 * If the FUNCTION argument @text was found in library @id and other libraries export it too,
 * returns the arguments that select each one, for the caller to free. Otherwise returns NULL.
 */
char *symbol_warnings_namesakes(const struct mapping_table *mappings, mapping_id id,
				const char *text);
/* Adds the warnings for the function @text, which was found at link-time @entry in object @id. */
void symbol_warnings_add(const struct mapping_table *mappings, mapping_id id, uint64_t entry,
			 const char *text, warning_list *warnings);

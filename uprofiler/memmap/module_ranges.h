/* Describes pages of a process as the ranges that the module's requests take. */
#pragma once

#include "memmap/maps.h"
#include "platform/module_client.h"

/*
 * Adds a page, which must lie above those in @ranges, and extends the last range if it can. @vma is
 * NULL for a request that ignores mappings.
 */
void module_add_page(range_list *ranges, remote_addr address, const struct vma *vma);

/* Rebuilds an ELF file from the segments that a process has loaded. */
#pragma once

#include "memmap/maps.h"

/*
 * Returns a descriptor for a copy of the object that @vma is part of, or -1 if it is none. The copy
 * has no section headers.
 */
int memory_image_open(const struct maps *maps, const struct vma *vma);

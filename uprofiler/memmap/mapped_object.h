/*
 * Opens the very ELF object that a process has mapped. The mapping's path may lead to nothing or to
 * another build: the file may be deleted, replaced, a memfd, or in another mount namespace.
 */
#pragma once

#include "memmap/maps.h"
#include "symbols/elf_object.h"

/*
 * Returns the object at @vma, or NULL if it is none. If its file is out of reach, the object is
 * read from memory, which has only the exported symbols. See object_open_fd() for @path and @pid.
 */
struct object *mapped_object_open(const struct maps *maps, const struct vma *vma, const char *path,
				  pid_t pid);

/* The open files that an extra run did not open itself, and so shares with the outside. */
#pragma once

#include <sys/stat.h>

#include "util/error.h"
#include "util/vec.h"

struct descriptor {
	int fd;
	dev_t device;
	ino_t inode;
	off_t offset; /* the file offset at the start, or -1 if it is not to be restored */
};

typedef VEC(struct descriptor) descriptor_list;

/*
 * Returns the descriptors that a program inherits from bbprof, except standard output and error and
 * a standard input that cannot seek.
 */
descriptor_list descriptors_to_inherit(void);
/* Restores the file offsets recorded in @list. */
void descriptors_rewind(const descriptor_list *list);
/* Appends the open descriptors of thread @tid to @list, except those of stateless devices. */
FALLIBLE descriptors_of(pid_t tid, descriptor_list *list);

/* Whether @list contains @file, as descriptor @fd unless @fd is negative. */
bool descriptors_have(const descriptor_list *list, const struct stat *file, int fd);
/* Whether @file is /dev/null, zero, full, random or urandom, which a run cannot disturb. */
bool device_is_stateless(const struct stat *file);

/* Returns a name for what descriptor @fd refers to, for use in a message. */
char *descriptor_name(pid_t tid, int fd);
/* Returns a comma-separated list of the files that thread @tid has open for writing, or NULL. */
char *descriptors_being_written(pid_t tid);

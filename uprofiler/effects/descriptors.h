/* The open files that an extra run did not open itself, and so shares with the outside. */
#pragma once

#include <sys/stat.h>

#include "util/error.h"
#include "util/vec.h"

struct descriptor {
	int fd;
	dev_t device;
	ino_t inode;
	off_t offset; /* at the start, or -1 if it is not to be put back */
};

typedef VEC(struct descriptor) descriptor_list;

/* What a program inherits from bbprof, apart from standard output and a piped standard input. */
descriptor_list descriptors_to_inherit(void);
/* Moves those files back to the offsets that they had. */
void descriptors_rewind(const descriptor_list *list);
/* All that thread @tid has open. */
FALLIBLE descriptors_of(pid_t tid, descriptor_list *list);

/* Whether @list has the file, under the number @fd unless that is negative. */
bool descriptors_have(const descriptor_list *list, const struct stat *file, int fd);
/* null, zero, full, random and urandom have no state that a run could disturb. */
bool device_is_stateless(const struct stat *file);

/* The name of what descriptor @fd refers to, for a message. */
char *descriptor_name(pid_t tid, int fd);
/* The names of the files that thread @tid has open for writing, or NULL if there are none. */
char *descriptors_being_written(pid_t tid);

/* Reading whole files, and replacing files so that a failure damages nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/error.h"

/* The rest of @fd with a NUL after it, or NULL with errno set: EFBIG past @limit_bytes. */
char *file_read_fd(int fd, size_t limit_bytes, size_t *bytes);
/* The text of a file in /proc or /sys, or NULL with errno set. */
char *file_read(const char *format, ...) PRINTF_LIKE(1);
/* The number that such a file starts with, or @otherwise. */
long file_read_number(long otherwise, const char *format, ...) PRINTF_LIKE(2);
/* In @text made of "key: value" lines, the start of @key's value, or NULL. */
const char *file_field(const char *text, const char *key);

bool file_write_all(int fd, const void *data, size_t bytes);
bool file_is_same(const char *a, const char *b);
/* Whether @path is a device or a pipe, which is written in place and has nothing beside it. */
bool file_is_stream(const char *path);
/* Returns whether all of it is gone. Symbolic links are not followed. */
bool file_remove_tree(const char *path);
/* The program that a shell would run for @name, or NULL. */
char *file_find_program(const char *name);

/* New contents in a temporary file, which take the place of @path when they are whole. */
struct replacement {
	FILE *stream;
	char *path;
	char *temporary; /* NULL while the new file has no name */
	bool in_place; /* for a device or a pipe */
};

FALLIBLE replacement_init(struct replacement *file, const char *path);
/* With @keep_old, the file that is replaced stays as PATH.old. */
FALLIBLE replacement_commit(struct replacement *file, bool keep_old);
void replacement_deinit(struct replacement *file);

/* Finds out before the work is done whether @path can be replaced. */
FALLIBLE file_check_writable(const char *path);
/* Whether the first two kilobytes of the file have @text. */
bool file_head_has(const char *path, const char *text);
/* Fails if another process holds the name. This one holds it until it closes *@lock. */
FALLIBLE file_lock_name(const char *path, int *lock);

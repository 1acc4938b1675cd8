/* Reading whole files, and replacing files so that a failure damages nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/error.h"

/*
 * Waits until @fd can be read, and returns false with EINTR if bbprof is asked to stop. Unlike a
 * blocking read(), it also notices a signal that came just before it.
 */
bool file_await_input(int fd);
/*
 * Reads @fd to its end, and returns the data with a NUL appended. Returns NULL with errno set on
 * failure: EFBIG if there is more than @limit_bytes.
 */
char *file_read_fd(int fd, size_t limit_bytes, size_t *bytes);
/* Returns the text of a file in /proc or /sys, or NULL with errno set. */
char *file_read(const char *format, ...) PRINTF_LIKE(1);
/* Returns the number at the start of a file in /proc or /sys, or @otherwise if there is none. */
long file_read_number(long otherwise, const char *format, ...) PRINTF_LIKE(2);
/* Returns the start of @key's value in @text, which consists of "key: value" lines, or NULL. */
const char *file_field(const char *text, const char *key);

bool file_write_all(int fd, const void *data, size_t bytes);
bool file_is_same(const char *a, const char *b);
/* Whether @path is a device or a pipe. It is written in place, and gets no companion files. */
bool file_is_stream(const char *path);
/* Removes @path recursively, without following symbolic links. Returns whether it is gone. */
bool file_remove_tree(const char *path);
/* Returns the path of the program that a shell would run for @name, or NULL. */
char *file_find_program(const char *name);

/* Atomic replacement of a file: a temporary file is written, and then renamed to @path. */
struct replacement {
	FILE *stream;
	char *path;
	char *temporary; /* NULL while the new file has no name */
	bool in_place; /* @path is a device or a pipe, and is written directly */
};

FALLIBLE replacement_init(struct replacement *file, const char *path);
/* Puts the new file in place. With @keep_old, the previous file is kept as PATH.old. */
FALLIBLE replacement_commit(struct replacement *file, bool keep_old);
void replacement_deinit(struct replacement *file);

/* Fails if @path cannot be replaced, so that the user learns this before a long experiment. */
FALLIBLE file_check_writable(const char *path);
/* Whether the first 2 KiB of the file contain @text. */
bool file_head_has(const char *path, const char *text);
/* Takes an advisory lock on the name @path until *@lock is closed. Fails if it is locked. */
FALLIBLE file_lock_name(const char *path, int *lock);

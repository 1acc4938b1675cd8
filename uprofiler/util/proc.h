/* Reads another process's state from /proc, and copies to and from its memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "util/page.h"
#include "util/vec.h"

/* The fields of /proc/PID/task/TID/stat that bbprof uses. */
struct proc_stat {
	char state; /* 'R' if the thread is running, 'Z' if it is a zombie, and so on */
	long faults; /* minor and major */
	int cpu; /* the core on which it ran last */
};

/* Returns all zeroes if the thread is gone. */
struct proc_stat proc_stat(pid_t tid);
/* Returns the first number of the field @key in /proc/TID/status, or 0 if there is none. */
long proc_status_number(pid_t tid, const char *key);
/* Returns a mask in /proc/TID/status, such as "CapEff", or "SigBlk", whose bit 0 is signal 1. */
uint64_t proc_status_mask(pid_t tid, const char *key);

typedef VEC(pid_t) thread_list;

/* Returns the threads of process @pid, for the caller to free. */
thread_list proc_threads(pid_t pid);
/* Whether the thread's process has installed a handler for @signal. */
bool proc_catches_signal(pid_t tid, int signal);
/* Returns the type, such as SOCK_DGRAM, of a Unix, TCP or UDP socket, or else 0. */
int proc_socket_type(pid_t tid, int fd);
/* Returns a duplicate of the thread's descriptor @fd, or -1. It needs Linux 5.6. */
int proc_copy_descriptor(pid_t tid, int fd);
/*
 * Turns a @path from the thread's files in /proc into one that leads through its own root directory
 * and mounts. The caller frees it.
 */
char *proc_path_in_root(pid_t tid, const char *path);

/* These respect the memory's protection, and return false unless every byte was copied. */
bool proc_read_memory(pid_t tid, remote_addr from, void *to, size_t bytes);
bool proc_write_memory(pid_t tid, remote_addr to, const void *from, size_t bytes);

/* A traced child process whose pages the tests change, and helpers for calling the device. */
#pragma once

#include "e2e/harness.h"
#include "kprofiler/kprofiler.h"

#define PAGE ((size_t)getpagesize())
#define READ_WRITE (KPROFILER_MAP_READ | KPROFILER_MAP_WRITE)

/* A fork of the test, so it has the test's mappings at the same addresses. */
struct subject {
	pid_t pid;
	int channel;
};

struct subject subject_start(bool traced);
/* Kills and reaps the child. */
void subject_end(struct subject subject);
/* Makes the child call @function, and returns the result. */
long subject_call(struct subject subject, long (*function)(void *), void *argument);
/*
 * Returns how many of the child's pages are uncached according to witness.h. Sets *@has, unless
 * @has is NULL, to whether @address is in one of them.
 */
size_t subject_uncached(struct subject subject, const void *address, bool *has);

int open_device(void);
/* Returns a range of @pages pages at @address, with its mapping taken from /proc/self/maps. */
struct kprofiler_range range_at(const void *address, size_t pages);
struct kprofiler_request request_for(pid_t pid, const struct kprofiler_range *ranges, size_t count);
/* These return 0 or the errno. */
int send_request(int device, unsigned long call, struct kprofiler_request *request);
int uncache(int device, pid_t pid, const struct kprofiler_range *ranges, size_t count);

/* Returns the number of pinned pages according to /proc/vmstat. */
long pinned_pages(void);
/* Checks that the module holds no page, and that the kernel counts none as pinned. */
void assert_nothing_held(void);

/* A traced child whose pages the tests change through the device, and the means to do so. */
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
/* Kills and reaps it. */
void subject_end(struct subject subject);
/* Has it call @function, and returns the result. */
long subject_call(struct subject subject, long (*function)(void *), void *argument);
/* How many of its pages the witness sees uncached, and whether @address is in one. */
size_t subject_uncached(struct subject subject, const void *address, bool *has);

int open_device(void);
/* The range of @pages at @address, as /proc/self/maps describes the test's own mapping. */
struct kprofiler_range range_at(const void *address, size_t pages);
struct kprofiler_request request_for(pid_t pid, const struct kprofiler_range *ranges, size_t count);
/* These return 0 or the errno. */
int send_request(int device, unsigned long call, struct kprofiler_request *request);
int uncache(int device, pid_t pid, const struct kprofiler_range *ranges, size_t count);

/* Pinned pages, by the kernel's own count in /proc/vmstat. */
long pinned_pages(void);
/* Neither the module nor the kernel counts a page as held. */
void assert_nothing_held(void);

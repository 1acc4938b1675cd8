/*
 * A simulated cache, for the tests of which page comes first. A target looks its hot page up in the
 * evictor's own list, and waits if it is there. The test then checks what bbprof has asked the
 * evictor to flush, and does not depend on this machine's caches. SIMULATE_CACHE turns it on.
 */
#pragma once

#include <fcntl.h>
#include <sys/uio.h>
#include <time.h>

#include "backend/evictor_job.h"
#include "live/call_job.h"
#include "target.h"

/* Longer than the time slices that a busy machine takes from a call. */
#define SIMULATED_MISSES_NS 20000000

/* The first payload is mapped at 128 GiB, and its data follows a page of code and one of stack. */
#define LIVE_JOB_ADDRESS ((128UL << 30) + 2UL * getpagesize())

static bool cache_is_simulated;

__attribute__((constructor)) static void choose_cache(void)
{
	cache_is_simulated = getenv("SIMULATE_CACHE") != NULL;
}

/* Returns the last page in a payload's data that @is_job accepts, or NULL. */
static inline const void *find_job(bool (*is_job)(const void *page))
{
	char maps[16384] = "";
	const void *found = NULL;
	int fd = open("/proc/self/maps", O_RDONLY);
	size_t bytes = 0;

	for (ssize_t got; (got = read(fd, maps + bytes, sizeof(maps) - 1 - bytes)) > 0;)
		bytes += got;
	CHECK(bytes && !close(fd));
	/* A payload's code is an executable mapping without a name, and its data comes after it. */
	for (char *line = maps; (line = strstr(line, "r-xp 00000000 00:00 0 \n"));) {
		uintptr_t start = strtoull(strchr(line, '\n'), &line, 16);
		uintptr_t end = strtoull(line + 1, &line, 16);

		for (uintptr_t at = start; at < end; at += getpagesize()) {
			if (is_job((const void *)at)) {
				found = (const void *)at;
				break;
			}
		}
	}
	return found;
}

static inline bool is_evictor_job(const void *page)
{
	const struct evictor_job *job = page;

	return job->wanted_state == EVICTOR_FLUSHING &&
	       job->page_bytes == (uint64_t)getpagesize() && job->decoys > (uintptr_t)page;
}

static inline const struct evictor_job *find_evictor_job(void)
{
	return find_job(is_evictor_job);
}

static inline bool is_cold_job(const void *page)
{
	const struct cold_job *job = page;

	return job->page_bytes == (uint64_t)getpagesize() && job->count && job->count < 100000;
}

static inline bool is_flushed_by(const struct cold_job *job, const volatile void *page)
{
	for (uint64_t i = 0; job && i < job->count; i++) {
		if (job->pages[i] == (uintptr_t)page)
			return true;
	}
	return false;
}

/* Whether the cold back end has evicted @page for this call. */
static inline bool starts_cold(const volatile void *page)
{
	return cache_is_simulated && is_flushed_by(find_job(is_cold_job), page);
}

/*
 * The same for the last live trial. The job is copied by the kernel, since bbprof may unmap it at
 * any time.
 */
static inline bool starts_cold_live(const volatile void *page)
{
	static uint64_t words[LARGEST_PAGE / sizeof(uint64_t)];
	const struct call_job *call = (const void *)words;
	struct iovec to = { words, sizeof(words) },
		     from = { (void *)LIVE_JOB_ADDRESS, getpagesize() };

	return cache_is_simulated && process_vm_readv(getpid(), &to, 1, &from, 1, 0) > 0 &&
	       is_flushed_by((const void *)(call + 1), page);
}

static inline int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static inline void wait_if_evicted(const volatile void *page)
{
	const struct evictor_job *job = cache_is_simulated ? find_evictor_job() : NULL;

	for (uint64_t i = 0; job && i < job->count; i++) {
		if (((const uint64_t *)(job + 1))[i] != (uintptr_t)page)
			continue;
		for (int64_t end_ns = now_ns() + SIMULATED_MISSES_NS; now_ns() < end_ns;)
			;
		return;
	}
}

/*
 * Supports programs that alternate between memory and compute phases, as in the Predictable
 * Execution Model (PREM). A memory phase is one or more calls of bbprof_prem_fetch(), which bring
 * data into the caches, and it ends with bbprof_prem_compute().
 *
 * Tasks that open the same name share a token, which is a mutex in /dev/shm. The task that holds it
 * fetches at full speed, and the others fetch at a throttled rate until they get it. The token is
 * released if its holder dies. Each thread must open its own handle.
 *
 * There is no library: compile with any C or C++ compiler, and link with -pthread. With a strict
 * -std=c99 or -std=c11, define _POSIX_C_SOURCE as 200809L.
 */
#ifndef BBPROF_PREM_H
#define BBPROF_PREM_H

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "idle.h"
#include "throttle.h"

#define BBPROF_PREM_PREFIX "/dev/shm/bbprof-prem."
#define BBPROF_PREM_MOST_NAME 200
#define BBPROF_PREM_LINE_BYTES 64
/* The work between two attempts to take the token, in cache lines plus idle instructions. */
#define BBPROF_PREM_RETRY 2048
/*
 * The default number of idle instructions after each throttled cache line. It gives about the
 * interference that the sequential task tolerates in the paper on Controlled Memory Request
 * Injection (CMRI).
 */
#define BBPROF_PREM_USUAL_IDLES 125
/* The magic number identifies the C library, since each lays out a mutex differently. */
#ifdef __GLIBC__
#define BBPROF_PREM_MAGIC (0x7072656d01010000ULL + sizeof(pthread_mutex_t))
#else
#define BBPROF_PREM_MAGIC (0x7072656d01020000ULL + sizeof(pthread_mutex_t))
#endif

struct bbprof_prem_token {
	uint64_t magic;
	pthread_mutex_t mutex;
};

struct bbprof_prem {
	/*
	 * The rate of fetching without the token, which the caller may change at any time. With 0
	 * accesses, the task waits for the token instead.
	 */
	struct bbprof_throttle throttle;
	/* The cache lines fetched so far, with the token and without it. */
	uint64_t held_lines, throttled_lines;
	bool holding;

	/* The rest is private. */
	struct bbprof_prem_token *token;
	unsigned long done, until_retry, chain;
};

/* Maps the token file @fd, and closes @fd. Returns NULL on failure, with errno set. */
static inline struct bbprof_prem_token *bbprof_prem_map(int fd)
{
	struct stat file;
	void *token = MAP_FAILED;
	int error = fstat(fd, &file) ? errno : 0;

	/* Refuse another user's file: a forged mutex can make its next holder write anywhere. */
	if (!error && file.st_uid != geteuid() && file.st_uid != 0)
		error = EPERM;
	if (!error && (size_t)file.st_size != sizeof(struct bbprof_prem_token))
		error = EPROTO;
	if (!error)
		token = mmap(NULL, sizeof(struct bbprof_prem_token), PROT_READ | PROT_WRITE,
			     MAP_SHARED, fd, 0);
	if (!error && token == MAP_FAILED)
		error = errno;
	close(fd);
	errno = error;
	return error ? (struct bbprof_prem_token *)0 : (struct bbprof_prem_token *)token;
}

/* Initializes a new token and unmaps it. Returns 0 or an error number. */
static inline int bbprof_prem_fill(struct bbprof_prem_token *token)
{
	pthread_mutexattr_t attributes;
	int error;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	/* A waiting task lends its priority to the holder, which prevents priority inversion. */
	pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
	error = pthread_mutex_init(&token->mutex, &attributes);
	pthread_mutexattr_destroy(&attributes);
	token->magic = BBPROF_PREM_MAGIC;
	munmap(token, sizeof(*token));
	return error;
}

/*
 * Creates the token at @path, and returns 0 or an error number. The file is linked into place only
 * after it is initialized. It is not an error if another task created it first.
 */
static inline int bbprof_prem_create(const char *path)
{
	char draft[] = "/dev/shm/bbprof-prem-draft.XXXXXX";
	int fd = mkstemp(draft), error;
	struct bbprof_prem_token *token;

	if (fd < 0)
		return errno;
	error = posix_fallocate(fd, 0, sizeof(*token));
	token = bbprof_prem_map(fd);
	if (!error)
		error = token ? bbprof_prem_fill(token) : errno;
	if (!error && link(draft, path) && errno != EEXIST)
		error = errno;
	unlink(draft);
	return error;
}

/*
 * Opens the token called @name, and creates it if necessary. Returns 0 or an error number: EINVAL
 * for a bad name or $BBPROF_THROTTLE, EPERM or EACCES if the token belongs to another user, and
 * EPROTO if it was made with another C library. The handle is usable even after an error, but then
 * never gets the token.
 */
static inline int bbprof_prem_open(struct bbprof_prem *prem, const char *name)
{
	char path[sizeof(BBPROF_PREM_PREFIX) + BBPROF_PREM_MOST_NAME];
	const char *setting = getenv(BBPROF_THROTTLE_VARIABLE);
	struct bbprof_throttle chosen = { 1, BBPROF_PREM_USUAL_IDLES };
	int fd, error = 0;

	memset(prem, 0, sizeof(*prem));
	prem->throttle = chosen;
	if (!*name || strchr(name, '/') || strlen(name) > BBPROF_PREM_MOST_NAME ||
	    (setting && *setting && !bbprof_throttle_parse(setting, &chosen)))
		return EINVAL;
	prem->throttle = chosen;
	snprintf(path, sizeof(path), BBPROF_PREM_PREFIX "%s", name);
	while (!error && (fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW)) < 0)
		error = errno == ENOENT ? bbprof_prem_create(path) : errno;
	if (error)
		return error;
	prem->token = bbprof_prem_map(fd);
	if (!prem->token)
		return errno;
	if (prem->token->magic == BBPROF_PREM_MAGIC)
		return 0;
	munmap(prem->token, sizeof(*prem->token));
	prem->token = (struct bbprof_prem_token *)0;
	return EPROTO;
}

/* Takes the token, blocking only if @wait is set. Returns whether this task holds it. */
static inline bool bbprof_prem_take(struct bbprof_prem *prem, bool wait)
{
	int error;

	if (prem->holding || !prem->token)
		return prem->holding;
	error = wait ? pthread_mutex_lock(&prem->token->mutex) :
		       pthread_mutex_trylock(&prem->token->mutex);
	if (error == EOWNERDEAD)
		error = pthread_mutex_consistent(&prem->token->mutex);
	prem->holding = !error;
	return prem->holding;
}

/* Accounts for one throttled access, and idles after every throttle.accesses of them. */
static inline void bbprof_prem_rest(struct bbprof_prem *prem)
{
	unsigned long cost = 1;

	if (++prem->done >= prem->throttle.accesses) {
		prem->done = 0;
		prem->chain = bbprof_idle(prem->chain, prem->throttle.idles);
		cost += prem->throttle.idles;
	}
	prem->until_retry -= cost < prem->until_retry ? cost : prem->until_retry;
}

/*
 * Brings a range into the caches, beginning a memory phase if none is under way. The range must be
 * readable: each cache line is really loaded, since a processor may drop a prefetch.
 */
static inline void bbprof_prem_fetch(struct bbprof_prem *prem, const void *start, size_t bytes)
{
	uintptr_t at = (uintptr_t)start, end = at + bytes;
	uint64_t held = 0;

	for (; at < end && !prem->holding; at = (at | (BBPROF_PREM_LINE_BYTES - 1)) + 1) {
		if (!prem->until_retry || !prem->throttle.accesses) {
			prem->until_retry = BBPROF_PREM_RETRY;
			if (bbprof_prem_take(prem, !prem->throttle.accesses))
				break;
		}
		(void)*(const volatile char *)at;
		prem->throttled_lines++;
		bbprof_prem_rest(prem);
	}
	for (; at < end; at = (at | (BBPROF_PREM_LINE_BYTES - 1)) + 1, held++)
		(void)*(const volatile char *)at;
	prem->held_lines += held;
}

/* Fetches a tile: @rows rows of @bytes each, which begin @stride_bytes apart. */
static inline void bbprof_prem_fetch_rows(struct bbprof_prem *prem, const void *start, size_t bytes,
					  size_t rows, size_t stride_bytes)
{
	for (size_t row = 0; row < rows; row++)
		bbprof_prem_fetch(prem, (const char *)start + row * stride_bytes, bytes);
}

/* Ends the memory phase and releases the token. */
static inline void bbprof_prem_compute(struct bbprof_prem *prem)
{
	if (prem->holding)
		pthread_mutex_unlock(&prem->token->mutex);
	prem->holding = false;
	prem->until_retry = 0;
}

/* Closes the handle. The token's file stays in /dev/shm for the other tasks. */
static inline void bbprof_prem_close(struct bbprof_prem *prem)
{
	bbprof_prem_compute(prem);
	if (prem->token)
		munmap(prem->token, sizeof(*prem->token));
	prem->token = (struct bbprof_prem_token *)0;
}

#endif

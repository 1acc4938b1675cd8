/*
 * Asks which pages of the calling process are non-cacheable. The answer comes from a "witness" that
 * shares no code with the module: witness/witness.c on arm64, and monitor.py on x86-64. It consists
 * of lines of hexadecimal addresses. Asking makes no system call that a snapshot forbids.
 */
#pragma once

#include <fcntl.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

enum witness_question {
	WITNESS_OWN_PAGES, /* the caller's uncached pages; the answer is also logged */
	WITNESS_LOG, /* the logged answers; asking empties the log */
	WITNESS_KERNEL_FRAMES, /* frames that the kernel maps uncached; ask on core 0 */
};

#ifdef __x86_64__
#include <sys/io.h>

#define WITNESS_PORT 0x2f8
#define WITNESS_FIFO_CONTROL (WITNESS_PORT + 2)
#define WITNESS_STATUS (WITNESS_PORT + 5)

/* Opens the serial port to monitor.py. The caller must stay on one core. */
static inline int witness_open(void)
{
	if (ioperm(WITNESS_PORT, 8, 1))
		abort();
	outb(0xc1, WITNESS_FIFO_CONTROL);
	return -1;
}

static inline void witness_ask(int witness, enum witness_question question, char *answer,
			       size_t capacity)
{
	(void)witness;
	outb(question ? "-LK"[question] : '0' + sched_getcpu(), WITNESS_PORT);
	do {
		while (!(inb(WITNESS_STATUS) & 1))
			;
		if (!capacity--)
			abort();
	} while ((*answer++ = (char)inb(WITNESS_PORT)));
}
#else
static inline int witness_open(void)
{
	return open("/dev/witness", O_RDONLY | O_CLOEXEC);
}

static inline void witness_ask(int witness, enum witness_question question, char *answer,
			       size_t capacity)
{
	ssize_t bytes = pread(witness, answer, capacity - 1, question);

	if (bytes < 0)
		abort();
	answer[bytes] = '\0';
}
#endif

/* Counts the pages on the first line of @answer. Sets *@has if @address is in one of them. */
static inline size_t witness_count(const char *answer, uintptr_t address, bool *has)
{
	size_t count = 0;

	*has = false;
	for (char *end; *answer && *answer != '\n'; answer = end + 1, count++)
		*has |= strtoul(answer, &end, 16) == (address & -(uintptr_t)getpagesize());
	return count;
}

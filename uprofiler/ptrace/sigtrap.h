/*
 * A thread that hits a breakpoint with SIGTRAP blocked makes the kernel unblock it, and drop the
 * program's handler. This remembers the handler, and puts both back.
 */
#pragma once

#include "ptrace/event.h"

/* The kernel's struct sigaction. All zeroes is no handler. */
struct sigtrap {
	remote_addr handler;
	uint64_t flags, restorer, mask;
};

/* Sees every event. The handler stays up to date only while system calls are watched. */
FALLIBLE sigtrap_follow(struct sigtrap *own, struct tracee *tracee, const struct event *event);

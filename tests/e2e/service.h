/* Starts a process for a test to attach to, and checks that bbprof leaves it as it was. */
#pragma once

#include "harness.h"

struct service {
	pid_t pid;
	char *option; /* "--pid=PID" */
	char *state; /* what must be the same afterwards, as text */
};

/* Starts tests/targets/service in @mode, or the build of it at @launch.program. */
struct service service_start(struct launch launch, const char *mode);
/* Takes the present state as the one that the service must keep. */
void service_note_state(struct service *service);
/* Fails the test unless the service still makes calls, is not traced, and has kept its state. */
void service_check(const struct service *service);
/* Checks the service, ends it, and fails the test unless it has found all its results right. */
void service_end(const struct service *service);

/* Runs bbprof while a service lives on. */
#define bbprof_beside(...) collect(start((struct launch){ 0 }, __VA_ARGS__))

/* Lets a traced process go on by itself. */
#pragma once

#include "tracee/run.h"

/*
 * Takes out every trap, and passes on the signals that were on their way. The process stays
 * bbprof's child. If it ends meanwhile, run->end says how.
 */
FALLIBLE detach_run(struct run *run);
/* Waits for a detached process to end, and fills in run->end. */
void detach_await_end(struct run *run);

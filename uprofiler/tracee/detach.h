/* Lets a traced process go on by itself, or end. */
#pragma once

#include "tracee/run.h"

/* Takes out every trap, and passes on the signals that were on their way. */
FALLIBLE detach_run(struct run *run);
/* Makes a process that stands at a breakpoint exit with @status. */
void detach_end(struct run *run, int status);

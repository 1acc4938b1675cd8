/* The end of the program's one real run. */
#pragma once

#include "target/run.h"

/*
 * Detaches from @run and waits for its end, which run->end then describes. Only a second request
 * to stop kills it, or a --timeout that the user has given.
 */
FALLIBLE finish_run(struct run *run);

/* Lets the program's one real run finish. */
#pragma once

#include "target/traced_run.h"

/*
 * Detaches from @run and waits for its end, which run->end then describes. The program is killed
 * only by a second request to stop (Ctrl-C), or by a --timeout that the user has given.
 */
FALLIBLE finish_run(struct run *run);

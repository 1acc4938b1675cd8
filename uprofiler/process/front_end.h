/*
 * Protects a process that bbprof has not started from bbprof's death. The process that the user
 * started becomes a front end, which only waits, and a child of it does the work. If the front end
 * is killed, even by SIGKILL, the child is interrupted as by Ctrl-C, and can clean up.
 */
#pragma once

#include "util/error.h"

/*
 * Returns in the child, which has a session and a name of its own, so that signals for bbprof's
 * process group or its name miss it. The front end passes on interrupts, and ends as the child
 * does.
 */
FALLIBLE front_end_split(void);
/* Ends the child at once if its front end is gone, since nobody waits for a result any longer. */
void front_end_exit_if_gone(void);

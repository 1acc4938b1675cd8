/* Follows the stack pointer from frame to frame, which libdw reveals only since elfutils 0.188. */
#pragma once

#include <elfutils/libdwfl.h>

#include "symbols/unwinder.h"

/*
 * Sets the stack pointers of the @frames of the stopped thread @tid, from the call frame
 * information (CFI). They stay 0 beyond a frame that is not based on the stack or frame pointer.
 */
void frame_registers_find_sp(Dwfl *session, pid_t tid, frame_list *frames);

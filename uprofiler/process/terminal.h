/* Moves the controlling terminal between bbprof's process group and the program's. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

bool terminal_is_foreground(pid_t group);
/* Makes @to the foreground process group if @from is that now, and returns whether it did. */
bool terminal_pass(pid_t from, pid_t to);

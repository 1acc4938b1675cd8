/* Runs another tool, such as gnuplot or clang, to its end. */
#pragma once

#include "util/signals.h"

/*
 * Returns its wait status, or -1 with errno set. @fds are its standard streams, and @signals its
 * signal state unless that is NULL. A signal that bbprof handles meanwhile kills it.
 */
int tool_run(const char *const *argv, const int fds[3], const struct signal_state *signals);

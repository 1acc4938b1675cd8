/* Runs another tool, such as gnuplot or clang, to its end. */
#pragma once

#include "util/signals.h"

/*
 * Runs @argv, and returns its wait status, or -1 with errno set. @fds are its standard streams, and
 * @signals is its signal state unless that is NULL. The tool is killed if bbprof handles a signal
 * meanwhile.
 */
int tool_run(const char *const *argv, const int fds[3], const struct signal_state *signals);

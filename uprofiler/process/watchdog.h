/*
 * Runs a small process that waits for bbprof to die, even by SIGKILL. That process then kills the
 * process groups and removes the temporary folders that are still registered.
 */
#pragma once

#include <sys/types.h>

#include "util/error.h"

/* Starts the watchdog. Until then, the other functions do nothing. */
FALLIBLE watchdog_start(void);
void watchdog_stop(void);

void watchdog_add_group(pid_t group);
void watchdog_forget_group(pid_t group);
void watchdog_add_folder(const char *path);
void watchdog_forget_folder(const char *path);

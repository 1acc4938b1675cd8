/*
 * Treats a program's whole run as one call. It starts at the ELF entry point, and ends at the
 * system call with which the process exits. Neither needs a symbol.
 */
#pragma once

#include "target/traced_run.h"

/* Takes the place of the function's name, also in results. No symbol is called that. */
#define WHOLE_RUN "(whole run)"

/* Returns whether @function, which may be NULL, stands for the whole run. */
bool is_whole_run(const char *function);
/*
 * Sets *@ended if the system call at whose entry @event's thread is stopped would end the process.
 * The call is then put off: the thread can run injected code, and exits when it is resumed.
 */
FALLIBLE whole_run_catch_exit(struct run *run, const struct event *event, bool *ended);
/* Warns if the trials have exited with another status than the real @run. */
void whole_run_warn_of_status(const struct run *run, warning_list *warnings);

/* Makes and times the calls of the function in one run. */
#pragma once

#include "target/traced_run.h"
#include "util/warning.h"

/* The times of the calls, in order from the first. */
typedef VEC(struct stopwatch) call_list;

/* Takes a new run to the entry of its wanted call. Adds earlier calls to @calls, if not NULL. */
FALLIBLE calls_reach(struct run *run, call_list *calls);
/* Makes the call at whose entry @run is stopped, and adds its time to @calls, if not NULL. */
FALLIBLE calls_make(struct run *run, call_list *calls);
/* Like calls_make(), but also makes the following calls that are measured along with this one. */
FALLIBLE calls_make_wanted(struct run *run, call_list *calls);
/* Times calls until there are @max. It is no error if the program ends after at least one call. */
FALLIBLE calls_time_all(struct run *run, call_list *calls, size_t max);

/* Returns the number of the longest call, counting from 1. */
uint64_t calls_longest(const struct target *target, const call_list *calls);
/* Warns if @call took far less time than others, and so is probably not the one of interest. */
void calls_warn_if_short(const struct target *target, const call_list *calls, uint64_t call,
			 warning_list *warnings);

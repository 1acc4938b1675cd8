/* How long each call of the function takes in one run. */
#pragma once

#include "target/run.h"
#include "util/warning.h"

/* The calls in order, from the first. */
typedef VEC(struct stopwatch) call_list;

/* Takes a new run to the entry of its wanted call. Earlier ones go to @calls, if not NULL. */
FALLIBLE calls_reach(struct run *run, call_list *calls);
/* Makes the call that @run stands at the entry of. */
FALLIBLE calls_make(struct run *run, call_list *calls);
/* And those that are measured with it. */
FALLIBLE calls_make_wanted(struct run *run, call_list *calls);
/* Times calls until there are @max, or the program ends, which is no error here. */
FALLIBLE calls_survey(struct run *run, call_list *calls, size_t max);

/* The number of the longest call, from 1. */
uint64_t calls_longest(const struct target *target, const call_list *calls);
/* Warns if @call took far less time than others, and so is probably not the one of interest. */
void calls_warn_if_short(const struct target *target, const call_list *calls, uint64_t call,
			 warning_list *warnings);

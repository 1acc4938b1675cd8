/* Builds the result of "bbprof regulate" from its runs, with the warnings that apply. */
#pragma once

#include "commands/regulate/result.h"
#include "regulator/regulate_run.h"

/* Fills in the members of @result that follow from @plan alone. */
FALLIBLE regulation_result_begin(const struct regulation_plan *plan,
				 struct regulation_result *result);
/* Adds the burst length, the longest gap between polls and the warnings of a finished run. */
void regulation_result_set_method(const struct regulate_run *run, struct regulation_result *result);
/* Adds the subjects of a finished run, with their timelines. */
void regulation_result_add_subjects(const struct regulate_run *run,
				    struct regulation_result *result);
/* Fails if a program's own count has stayed at zero, so that nothing has limited it. */
FALLIBLE regulation_result_check(const struct regulate_run *run);

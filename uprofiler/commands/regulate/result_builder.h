/* Puts regulation on record, with the reasons to doubt it. */
#pragma once

#include "commands/regulate/result.h"
#include "regulator/regulate_run.h"

/* What every result of @plan has. */
FALLIBLE regulation_result_begin(const struct regulation_plan *plan,
				 struct regulation_result *result);
/* Adds the method and the warnings of a round that has run. */
void regulation_result_set_method(const struct regulate_run *round,
				  struct regulation_result *result);
/* And its subjects, with their timelines. */
void regulation_result_add_subjects(const struct regulate_run *round,
				    struct regulation_result *result);
/* Fails if a program's own count has stayed at zero, so that nothing has limited it. */
FALLIBLE regulation_result_check(const struct regulate_run *round);

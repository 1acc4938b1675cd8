/* Puts regulation on record, with the reasons to doubt it. */
#pragma once

#include "commands/regulate/result.h"
#include "regulator/regulate_run.h"

/* What every result of @setup has. */
FALLIBLE account_open(const struct setup *setup, struct regulation_result *result);
/* Adds the method and the warnings of a round that has run. */
void account_method(const struct round *round, struct regulation_result *result);
/* And its subjects, with their timelines. */
void account_subjects(const struct round *round, struct regulation_result *result);
/* Fails if a program's own count has stayed at zero, so that nothing has limited it. */
FALLIBLE account_check(const struct round *round);

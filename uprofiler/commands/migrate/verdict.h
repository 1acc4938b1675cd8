/* Draws a conclusion from the measured scenarios of migrate. */
#pragma once

#include "commands/migrate/result.h"

/* Sets the verdict and the summary. @caveat is a sentence without its full stop, or NULL. */
void migrate_conclude(struct migrate_result *result, const char *caveat);
/* Returns the placement that the verdict is on, or NULL. */
const struct scenario_record *migrate_chosen_placement(const struct migrate_result *result);
/* Returns the value of the "verdict" key for a placement. */
const char *migrate_verdict_name(const struct scenario_record *scenario);

/* A plan is confirmed if its whole interval lies above this gain. */
#define PLAN_MIN_GAIN 0.01
bool plan_is_confirmed(const struct plan *plan);
/* Returns the sentence on what the confirmation of @plan has shown, for the caller to free. */
char *plan_describe_outcome(const struct plan *plan, bool emulated);

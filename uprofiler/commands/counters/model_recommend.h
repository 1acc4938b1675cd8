/* Puts the rating of a core's events on record, with the models that it recommends. */
#pragma once

#include "commands/counters/event_accuracy.h"
#include "commands/counters/result.h"

/* @family is the core's, or NULL. @own is a user's model, or NULL. */
void model_recommend(const struct event_accuracy *accuracy, const struct core *core,
		     const struct model_family *family, const struct model *own,
		     struct counters_result *result);

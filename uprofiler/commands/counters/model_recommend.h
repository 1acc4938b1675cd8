/* Adds a core's event accuracy to the result, and recommends models for it. */
#pragma once

#include "commands/counters/event_accuracy.h"
#include "commands/counters/result.h"

/*
 * Adds the events and models of @core to @result. @family is the core's family and @user_model the
 * model from --model; either may be NULL.
 */
void model_recommend(const struct event_accuracy *accuracy, const struct core *core,
		     const struct model_family *family, const struct model *user_model,
		     struct counters_result *result);

/* Builds the result of "bbprof inject": its method, its points and its warnings. */
#pragma once

#include "commands/inject/hardware_ops.h"
#include "commands/inject/intensity_search.h"
#include "commands/inject/result.h"

void inject_result_begin(struct injection_result *result, const struct testbed *testbed);
/*
 * Adds @points, measured under the control in use. Injection rates are relative to the point at
 * full intensity, or to @full_per_s if there is none.
 */
void inject_result_add_points(struct injection_result *result, const struct testbed *testbed,
			      intensity_point_list *points, double full_per_s);
void inject_result_add_tolerance(struct injection_result *result,
				 const struct tolerance *tolerance);
/* Adds the machine's record and the final warnings. @result must have points. */
void inject_result_end(struct injection_result *result, const struct testbed *testbed);

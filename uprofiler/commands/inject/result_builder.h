/* The result of injection: its method, its points, and the reasons to doubt them. */
#pragma once

#include "commands/inject/intensity_search.h"
#include "commands/inject/result.h"
#include "commands/inject/testbed.h"

void inject_result_begin(struct injection_result *result, const struct testbed *testbed);
/* Under the control in use. @full_per_s counts unless a response is at full intensity. */
void inject_result_add_points(struct injection_result *result, const struct testbed *testbed,
			      intensity_point_list *intensity_points, double full_per_s);
void inject_result_add_tolerance(struct injection_result *result,
				 const struct tolerance *tolerance);
/* For a result that has points. */
void inject_result_end(struct injection_result *result, const struct testbed *testbed);

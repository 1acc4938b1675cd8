/* The result of injection: its method, its points, and the reasons to doubt them. */
#pragma once

#include "commands/inject/intensity_search.h"
#include "commands/inject/result.h"
#include "commands/inject/testbed.h"

void dossier_open(struct injection_result *result, const struct testbed *testbed);
/* Under the control in use. @full_per_s counts unless a response is at full intensity. */
void dossier_add_points(struct injection_result *result, const struct testbed *testbed,
			response_list *responses, double full_per_s);
void dossier_add_tolerance(struct injection_result *result, const struct tolerance *tolerance);
/* For a result that has points. */
void dossier_close(struct injection_result *result, const struct testbed *testbed);

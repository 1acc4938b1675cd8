/* The system calls that bbprof injects leave the SVE registers as they were. */
#include "e2e/harness.h"

TEST(a_function_gets_its_sve_arguments_in_every_trial_and_in_the_real_run)
{
	for (int i = 0; i < 2; i++) {
		struct finished run = succeeds(bbprof("profile", QUICK, "--show-output",
						      i ? "--restart=exec" : "--restart=snapshot",
						      "--regions=text", target("vectors"), "work"));

		assert_contains(run.out, "32 of 32 lanes");
	}
}

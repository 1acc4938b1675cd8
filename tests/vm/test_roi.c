/* A program that "bbprof cc" has built for this machine, on the host, counts here as it does there.
 */
#include "e2e/roi_helpers.h"

TEST(known_kernels_are_exact)
{
	check_expectations(roi(target("roi-kernels")), 82);
	assert_true(has_warning(load(ROI), "emulated"));
}

TEST(threads_and_children_count_apart)
{
	check_expectations(roi(target("roi-parallel")), 13);
}

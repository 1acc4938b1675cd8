/* The file profiler/output_prof of the original BBProf's repository, which is not ours to include.
 */
#include "e2e/harness.h"

TEST(the_sample_of_the_original_authors_is_read)
{
	const char *path = getenv("BBPROF_LEGACY_SAMPLE") ?: "";

	require(!access(path, R_OK), "sample",
		"BBPROF_LEGACY_SAMPLE does not name the original's profiler/output_prof");
	succeeds(bbprof("show", path, "--format=json", "-q"));

	json_t *profile = load(".out"), *pages = json_object_get(profile, "pages");
	json_t *last = json_array_get(pages, 39);

	assert_int_equal(json_array_size(pages), 40);
	assert_string_equal(text_at(last, "mapping"), "[vma:2]");
	assert_int_equal(number_at(last, "offset"), 18);
	assert_int_equal(number_at(last, "min_cycles"), 508181);
	assert_int_equal(number_at(last, "max_cycles"), 536074);
	assert_int_equal(number_at(profile, "trials"), 80);
}

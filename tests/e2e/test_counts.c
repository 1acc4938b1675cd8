/* The pass counts exactly: at each level of optimization, and in each kind of build. */
#include "e2e/roi_helpers.h"

static void check_kernels(const char *level, const char *option)
{
	cc(level, option, KERNELS, "-o", "app");
	check_expectations(roi("./app"), KERNEL_FACTS);
}

TEST(known_kernels_are_exact_at_each_level)
{
	use_clang();
	check_kernels("-O1", "-g");
	check_kernels("-O2", "-fPIC");
	check_kernels("-O3", "-march=native");
}

TEST(they_are_in_static_fortified_and_link_time_builds)
{
	use_clang();
	check_kernels("-Os", "-static");
	check_kernels("-O2", "-static-pie");
	check_kernels("-O2", "-D_FORTIFY_SOURCE=2");
	check_kernels("-O2", "-flto");
	cc("--naive", "-O2", KERNELS, "-o", "app");
	check_expectations(roi("./app"), KERNEL_FACTS);
}

TEST(masks_and_gathers_count_their_active_elements)
{
	use_clang();
	cc("--roi=cloned", "-O2", roi_source("vectors.c"), "-o", "app");
	check_expectations(roi("./app"), 4);
}

TEST(virtual_calls_exceptions_and_named_functions)
{
	use_clang();
	for (size_t i = 0; i < 2; i++) {
		cc("-O2", "-c", roi_source("other.c"));

		struct finished built = succeeds(bbprof(
			"c++", "--roi", "work", "--roi=Solver::step", "--roi=Row::operator[]",
			"--roi=Row::operator<", i % 2 ? "-O0" : "-O2", "-g",
			roi_source("objects.cc"), "other.o", "-o", "app"));

		assert_string_equal(built.err, "");
		check_expectations(roi("./app"), 14);
		assert_false(has_warning(load(ROI), "unbalanced"));
		assert_between(number_at(roi_record("regions", "threads"), "heap_bytes_read"), 8000,
			       8100);
		assert_between(number_at(roi_record("regions", "async"), "heap_bytes_read"), 8000,
			       9000);
	}
}

TEST(threads_teams_and_children_count_apart)
{
	require(strcmp(clang_version(), "19") == 0, "openmp",
		"Debian installs the OpenMP library of only one clang at a time");
	use_clang();
	cc("-O2", "-fopenmp", roi_source("parallel.c"), roi_source("other.c"), "-o", "app");
	check_expectations(roi("./app"), 14);
	assert_int_equal(json_array_size(json_object_get(load(ROI), "threads")), 2 + 4 + 5 + 2 + 4);
	assert_false(has_warning(load(ROI), "thread_outlived"));
	/* All calls of a region are alike, so a sample gives the same. */
	check_expectations(roi("--sample=5", "./app"), 14);
}

TEST(libraries_are_seen_into_only_if_they_have_been_through_the_pass)
{
	use_clang();
	cc("-O2", "-shared", "-fPIC", roi_source("other.c"), "-o", "libother.so");
	cc("-O2", roi_source("kernels.c"), "./libother.so", "-o", "app");
	check_expectations(roi("./app"), KERNEL_FACTS);
	cc("-O2", roi_source("lives.c"), roi_source("other.c"), "-o", "lives");
	check_expectations(roi("./lives", "--", "plug"), 2);
	assert_false(has_warning(load(ROI), "separate_library"));

	write_text("hidden.map", "{ global: other_*; local: *; };");
	cc("-O2", "-shared", "-fPIC", "-Wl,--version-script=hidden.map", roi_source("other.c"),
	   "-o", "libother.so");
	assert_contains(roi("./app").err, "global: bbprof_rt_*;");
	write_text("hidden.map", "{ global: other_*; bbprof_rt_*; local: *; };");
	cc("-O2", "-shared", "-fPIC", "-Wl,--version-script=hidden.map", roi_source("other.c"),
	   "-o", "libother.so");
	check_expectations(roi("./app"), KERNEL_FACTS);

	succeeds(run_with((struct launch){ .program = use_clang() }, "-O2", "-shared", "-fPIC",
			  "-I", built("roi/include"), roi_source("other.c"), "-o", "libother.so"));
	assert_contains(roi("./app", "--top=all").out, "other_sum");
	assert_between(number_at(roi_record("regions", "direct"), "bytes_read"), 0, 0);
	assert_between(number_at(roi_record("regions", "direct"), "unseen_calls"), 1, 1);
	assert_string_equal(text_at(roi_record("unseen", "(indirect call)"), "region"), "indirect");
}

TEST(the_definition_that_the_linker_chooses_is_the_one_that_runs)
{
	use_clang();
	write_text("weak.c", "__attribute__((weak)) int choice(void) { return 1; }\n"
			     "int work(void) { return choice(); }\n"
			     "int main(void) { return work(); }\n");
	write_text("strong.c", "int choice(void) { return 0; }\n");
	succeeds(run_with((struct launch){ .program = use_clang() }, "-c", "strong.c"));
	cc("--roi", "work", "-O2", "weak.c", "strong.o", "-o", "app");
	roi("./app");
	assert_between(number_at(roi_record("unseen", "choice"), "calls"), 1, 1);
}

TEST(computed_gotos_tail_calls_and_callbacks_keep_working)
{
	use_clang();
	cc("-O2", roi_source("flow.c"), "-o", "app");

	struct finished run = roi("./app");

	check_expectations(run, 9);
	assert_contains(run.err, "traffic of \"interpret_kept\", \"labelled\" and");
	cc("--all", "-O2", roi_source("flow.c"), "-o", "app");
	succeeds(run_with((struct launch){ .program = "./app" }, "alone"));
	roi("./app");
	assert_between(number_at(roi_record("functions", "interpret"), "bytes_written"), 1600,
		       1600);
}

/* Which pages a profile lists, what it calls them, and which one it puts first. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <math.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "harness.h"

static const char *const restarts[] = { "snapshot", "exec" };

static json_t *find_page(const json_t *profile, const char *mapping, double offset)
{
	json_t *page;
	size_t i;

	json_array_foreach(json_object_get(profile, "pages"), i, page) {
		if (strcmp(text_at(page, "mapping"), mapping) == 0 &&
		    number_at(page, "offset") == offset)
			return page;
	}
	return NULL;
}

static json_t *first_page(const json_t *profile)
{
	return json_array_get(json_object_get(profile, "pages"), 0);
}

static void assert_table_pages(const char *region)
{
	json_t *profile = load(PROFILE);

	for (int page = 0; page < 8; page++)
		assert_int_equal(page_of(profile, "table", page) != NULL, page == 2 || page == 4);
	assert_string_equal(text_at(page_of(profile, "table", 2), "region"), region);
}

TEST(finds_the_function_and_touched_pages_in_every_kind_of_binary)
{
	const char *kinds[] = { "chase", "chase-static", "chase-fixed", "chase-stripped",
				"chase-library" };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(restarts); j++) {
			succeeds(bbprof("profile", QUICK, "--restart", restarts[j],
					target(kinds[i]), "work"));
			assert_table_pages(strstr(kinds[i], "library") ? "libs" : "data");
			assert_string_equal(text_at(load(PROFILE), "restart"), restarts[j]);
		}
	}
}

static void assert_hot_page_leads(struct launch launch, const char *restart, const char *place,
				  const char *region)
{
	succeeds(run_with(launch, "profile", "--no-plot", "-n3", "--restart", restart, "--regions",
			  region, target("chase"), "work", "--", place));

	json_t *profile = load(PROFILE), *hot = first_page(profile);
	json_t *idle = find_page(profile, text_at(hot, "mapping"), number_at(hot, "offset") + 2);

	if (!idle || number_at(hot, "impact") < 0.5 ||
	    number_at(hot, "impact") < 3 * number_at(idle, "impact"))
		fail_msg("%s by %s:\n%s", place, restart, read_file(".out", NULL));
	assert_string_equal(text_at(hot, "region"), region);
	assert_null(find_page(profile, text_at(hot, "mapping"), number_at(hot, "offset") + 1));
	if (strcmp(region, "anon") == 0 || strcmp(region, "file") == 0)
		assert_between(number_at(hot, "offset"), 2, 2);
}

TEST(a_chased_page_outranks_an_idle_one_wherever_it_is)
{
	const char *places[][2] = { { "data", "data" },	   { "heap", "heap" },
				    { "stack", "stack" },  { "anon", "anon" },
				    { "file", "file" },	   { "new-heap", "heap" },
				    { "new-map", "anon" }, { "moved-map", "anon" } };

	simulate_cache();
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(restarts); j++)
			assert_hot_page_leads((struct launch){ 0 }, restarts[j], places[i][0],
					      places[i][1]);
	}
}

TEST(memory_that_comes_and_goes_in_the_call_is_listed)
{
	for (size_t j = 0; j < ARRAY_SIZE(restarts); j++) {
		succeeds(bbprof("profile", QUICK, "--restart", restarts[j], "--regions", "anon",
				target("chase-static"), "work", "--", "moved-map"));

		json_t *profile = load(PROFILE);

		assert_non_null(find_page(profile, "[anon:0]", 2));
		assert_non_null(find_page(profile, "[anon:0]", 4));
		assert_int_equal(json_array_size(json_object_get(profile, "pages")), 2);
		assert_false(has_warning(profile, "layout_changed"));
	}
}

TEST(keep_mode_finds_the_same_page)
{
	simulate_cache();
	succeeds(bbprof("profile", "--no-plot", "-n3", "--mode=keep", "--regions=data",
			target("chase"), "work"));

	json_t *profile = load(PROFILE);

	assert_ptr_equal(first_page(profile), page_of(profile, "table", 2));
	assert_between(number_at(first_page(profile), "impact"), 0.2, 1);
	assert_string_equal(text_at(profile, "mode"), "keep");
	assert_true(json_is_true(json_object_get(profile, "others_cached")));
}

/* As in a container on Linux 5.4: ASLR stays on, and MADV_POPULATE_* is unknown. */
static void restrict_system_calls(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_personality, 0, 2),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ADDR_NO_RANDOMIZE, 3, 4),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, 22, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		  &(struct sock_fprog){ ARRAY_SIZE(rules), rules }))
		_exit(99);
}

TEST(works_with_aslr_and_without_newer_system_calls)
{
	for (size_t j = 0; j < ARRAY_SIZE(restarts); j++) {
		succeeds(run_with(PREPARED(restrict_system_calls), "profile", QUICK, "--restart",
				  restarts[j], target("chase"), "work"));
		assert_table_pages("data");
		assert_int_equal(has_warning(load(PROFILE), "aslr"),
				 file_read_number(2, "/proc/sys/kernel/randomize_va_space") != 0);
	}
}

TEST(pages_keep_their_names_under_aslr)
{
	simulate_cache();
	assert_hot_page_leads(PREPARED(restrict_system_calls), "exec", "anon", "anon");
	assert_hot_page_leads(PREPARED(restrict_system_calls), "exec", "new-heap", "heap");
}

TEST(skips_untouched_pages_among_many_and_follows_a_growing_stack)
{
	size_t anon = 0, stack = 0, i;
	json_t *page;

	succeeds(bbprof("profile", QUICK, "--regions=anon,stack", target("sparse"), "work"));
	json_array_foreach(json_object_get(load(PROFILE), "pages"), i, page) {
		if (strcmp(text_at(page, "region"), "stack") == 0) {
			assert_between(number_at(page, "offset"), -200, 1);
			stack++;
		} else {
			anon += fmod(number_at(page, "offset"), 1000) == 0;
		}
	}

	size_t expected = ((160 << 20) / getpagesize() + 999) / 1000;

	/* The thread's own block is anonymous too, and DAMON marks the pages that it samples. */
	assert_in_range(anon, expected, expected + 3);
	assert_in_range(i - stack, expected, 20 * expected);
	assert_true(stack >= (512U << 10) / getpagesize());
}

TEST(records_are_sorted_and_consistent)
{
	double last = INFINITY;
	json_t *page;
	size_t i;

	succeeds(bbprof("profile", "--no-plot", "-n3", target("chase"), "work", "--", "data"));

	json_t *profile = load(PROFILE), *machine = json_object_get(profile, "machine");

	json_array_foreach(json_object_get(profile, "pages"), i, page) {
		assert_between(number_at(page, "impact"), -INFINITY, last);
		last = number_at(page, "impact");
		assert_between(last, number_at(page, "impact_low"), number_at(page, "impact_high"));
		assert_between(number_at(page, "mean_ns"), number_at(page, "min_ns"),
			       number_at(page, "max_ns"));
		assert_between(number_at(page, "samples"), 3, 3);
	}
	assert_true(number_at(profile, "trials") > 3.0 * (double)i);
	assert_true(json_is_true(json_object_get(profile, "complete")));
	assert_between(number_at(machine, "page_bytes"), getpagesize(), getpagesize());
	assert_between(number_at(machine, "clock_resolution_ns"), 0.1, 1e6);
}

/* What heap, anonymous and stack pages are called. */
#include "harness.h"

#define OWNED "profile", QUICK, "--regions=heap,anon,stack"

static const char *const makers[] = { "by_wrapper", "by_new",  "by_zeroing",  "by_growth", "by_map",
				      "by_vector",  "aligned", "small_nodes", "inside" };

/* Each maker's name is followed by @after. */
static void assert_named(const char *after)
{
	const char *text = read_file(PROFILE, NULL);

	for (size_t i = 0; i < ARRAY_SIZE(makers); i++)
		assert_contains(text, formatted("\"object\": \"%s%s", makers[i], after));
	assert_contains(text, "\"object\": \"frame of main\"");
	assert_contains(text, "\"object\": \"frames of work and its callees\"");
	assert_null(strstr(text, "\"[stack]\", \"offset\": -32, \"object\": null"));
	assert_null(strstr(text, "xmalloc"));
	assert_null(strstr(text, "std::"));
}

static int line_of(const char *source, const char *part)
{
	int line = 1;

	for (const char *end = strstr(source, part); source < end; source++)
		line += *source == '\n';
	return line;
}

TEST(pages_carry_the_call_site_that_wanted_them)
{
	const char *source = read_file(target("owned.cc"), NULL);

	succeeds(bbprof(OWNED, target("owned"), "work"));
	assert_named(" (owned.cc:");
	assert_contains(read_file(PROFILE, NULL),
			formatted("by_vector (owned.cc:%d)", line_of(source, "items.resize")));
	assert_contains(read_file(PROFILE, NULL),
			formatted("by_wrapper (owned.cc:%d)", line_of(source, "xmalloc(bytes)")));
	assert_contains(succeeds(bbprof("show", "--by=object", "--top=all", PROFILE)).out,
			"heap    by_new (owned.cc:");

	succeeds(bbprof(OWNED, "--restart=exec", target("owned"), "work", "--", "thread"));
	assert_named(" (owned.cc:");
}

TEST(without_line_numbers_it_is_a_function_and_an_offset)
{
	succeeds(bbprof(OWNED, target("owned-static"), "work"));
	assert_named("+0x");
}

static int count_blocks(const char *program)
{
	int count = 0;

	succeeds(bbprof("profile", QUICK, "--regions=heap,anon", target(program), "work"));
	for (const char *at = read_file(PROFILE, NULL);
	     (at = strstr(at + 1, "\"object\": \"fill (crowd.c:"));)
		count++;
	return count;
}

TEST(threads_that_allocate_at_once_are_all_seen)
{
	assert_int_equal(count_blocks("crowd"), 100);
}

TEST(musl_programs_have_names)
{
	require(!access(target("crowd-musl"), X_OK), "musl", "no program was built with musl");
	assert_int_equal(count_blocks("crowd-musl"), 100);
}

TEST(a_program_with_a_watchdog_is_profiled_without_names)
{
	succeeds(bbprof("profile", QUICK, "--regions=data", target("crowd"), "work", "--",
			"watchdog"));
	assert_true(has_warning(load(PROFILE), "unnamed_pages"));
}

TEST(the_allocator_can_be_left_alone_or_be_the_function)
{
	succeeds(bbprof(OWNED, "--no-allocations", target("owned"), "work"));
	assert_null(strstr(read_file(PROFILE, NULL), "owned.cc"));
	succeeds(bbprof(OWNED, "--call=3", target("owned"), "malloc"));
	succeeds(bbprof(OWNED, target("owned"), "xmalloc"));
}

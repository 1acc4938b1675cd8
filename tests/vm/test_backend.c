/* Real runs of bbprof with the kernel back end, as the witness sees them from inside the call. */
#include <sys/mount.h>

#include "subject.h"
#include "witness.h"

/* Anonymous mappings have no names in /proc. They are left out, and so must stay cached. */
#define NAMED "--regions=heap,stack,data,text,libs"
#define KERNEL "--backend=kernel", QUICK
#define MAX_PAGES 62

/* A set of the profile's pages: bit i stands for the one of rank i. */
typedef uint64_t page_set;

struct seen {
	size_t pages;
	VEC(page_set) calls;
};

static char *take_log(void)
{
	static char log[256 << 10];
	AUTO_CLOSE int witness = witness_open();

	witness_ask(witness, WITNESS_LOG, log, sizeof(log));
	return log;
}

static uintptr_t address_of(const json_t *page)
{
	char *maps = read_file("watched.maps", NULL);
	const char *line = strstr(maps, formatted("%s\n", text_at(page, "mapping")));

	assert_non_null(line);
	while (line > maps && line[-1] != '\n')
		line--;
	return strtoul(line, NULL, 16) + (long)number_at(page, "offset") * PAGE;
}

/* Fails if a page was uncached that the profile does not list. */
static struct seen read_log(const json_t *profile)
{
	const json_t *pages = json_object_get(profile, "pages");
	struct seen seen = { .pages = json_array_size(pages) };
	uintptr_t addresses[MAX_PAGES];

	assert_in_range(seen.pages, 6, MAX_PAGES);
	for (size_t i = 0; i < seen.pages; i++)
		addresses[i] = address_of(json_array_get(pages, i));
	for (const char *line = take_log(); *line; line = strchr(line, '\n') + 1) {
		size_t count = 0;
		page_set set = 0;
		bool has;

		for (size_t i = 0; i < seen.pages; i++) {
			count = witness_count(line, addresses[i], &has);
			set |= (page_set)has << i;
		}
		assert_int_equal(__builtin_popcountll(set), count);
		vec_push(&seen.calls, set);
	}
	scoped(seen.calls.at);
	/* The last call is the program's own. */
	assert_true(seen.calls.count && !seen.calls.at[seen.calls.count - 1]);
	assert_nothing_held();
	return seen;
}

static void assert_has_every_region(const json_t *profile)
{
	char *text = scoped(json_dumps(profile, 0));

	for (char *rest = formatted("%s", strchr(NAMED, '=') + 1), *name;
	     (name = strsep(&rest, ","));)
		assert_contains(text, formatted("\"region\": \"%s\"", name));
}

static void assert_profile(const char *mode, const char *restart)
{
	take_log();
	succeeds(bbprof("profile", KERNEL, NAMED, "--mode", mode, "--restart", restart,
			target("watched"), "work", "--", "slow"));

	json_t *profile = load(PROFILE);
	struct seen seen = read_log(profile);
	page_set all = ((page_set)1 << seen.pages) - 1, singled_out = 0;
	page_set control = strcmp(mode, "keep") == 0 ? all : 0;
	size_t with_uncached = 0;

	/* Apart from calls with every page cached, each differs from the control by at most one. */
	vec_each(set, &seen.calls) {
		if (!*set)
			continue;
		assert_in_range(__builtin_popcountll(*set ^ control), 0, 1);
		singled_out |= *set ^ control;
		with_uncached++;
	}
	assert_int_equal(singled_out, all);
	if (control)
		assert_int_equal(with_uncached, number_at(profile, "trials"));
	assert_has_every_region(profile);
	/* The target sleeps when it sees that page singled out, so the time went to the right one.
	 */
	assert_between(number_at(page_of(profile, "table", 2), "min_ns"), 5e8, 1e12);
}

TEST(keep_mode_uncaches_all_pages_but_the_one_under_test)
{
	assert_profile("keep", "snapshot");
	if (getenv("BBPROF_THOROUGH"))
		assert_profile("keep", "exec");
}

TEST(drop_mode_uncaches_only_the_page_under_test)
{
	if (getenv("BBPROF_THOROUGH"))
		assert_profile("drop", "snapshot");
	assert_profile("drop", "exec");
}

TEST(step_k_of_rank_caches_the_top_k_pages)
{
	succeeds(bbprof("profile", KERNEL, NAMED, "--mode=drop", target("watched"), "work"));
	take_log();
	succeeds(bbprof("rank", KERNEL, "--exhaustive", target("watched"), "work"));

	struct seen seen = read_log(load(PROFILE));
	page_set all = ((page_set)1 << seen.pages) - 1, steps = 0;

	vec_each(set, &seen.calls) {
		int k = *set ? __builtin_ctzll(*set) : (int)seen.pages;

		assert_int_equal(*set, all >> k << k);
		steps |= (page_set)1 << k;
	}
	assert_int_equal(steps, 2 * all + 1);
}

TEST(the_output_is_that_of_a_plain_run)
{
	const char *runs[][3] = { { "hashjoin", "300", "900" }, { "disparity", "48", "24" } };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(runs); i++) {
		const char **words = runs[i / 2], *program = built(formatted("bench/%s", words[0]));
		struct finished plain = succeeds(
			run_with((struct launch){ .program = program }, words[1], words[2]));
		struct finished traced =
			succeeds(bbprof("profile", QUICK, "--show-output", "--format=csv",
					i % 2 ? "--restart=exec" : "--restart=snapshot", program,
					words[0], "--", words[1], words[2]));
		const char *expected = formatted("%sregion,", plain.out);

		assert_memory_equal(traced.out, expected, strlen(expected));
		assert_contains(traced.err, "the kernel back end");
		assert_string_equal(text_at(load(PROFILE), "mode"), "keep");
	}
}

#define DATA_BY_EXEC \
	KERNEL, "--restart=exec", "--mode=drop", "--regions=data", target("watched"), "work"

TEST(a_trial_that_loses_an_attribute_never_counts)
{
	assert_contains(succeeds(bbprof("profile", DATA_BY_EXEC, "--", "fork-once")).err,
			"cacheable again in 1 trial,");
	assert_non_null(page_of(load(PROFILE), "table", 2));
	fails_with(bbprof("profile", DATA_BY_EXEC, "--", "fork"), 1, "5 trials in a row");
}

TEST(a_page_that_faults_stays_cached_and_is_reported)
{
	assert_contains(succeeds(bbprof("profile", DATA_BY_EXEC, "--", "atomic")).err,
			"faults when it is non-cacheable");
	assert_null(page_of(load(PROFILE), "table", 2));
	assert_non_null(page_of(load(PROFILE), "table", 0));
}

/* No emulated processor has that hazard or any other, so this one only claims to. */
TEST(auto_avoids_the_back_end_where_atomics_are_a_hazard)
{
	write_text("cpuinfo",
		   formatted("flags\t: fpu bus_lock_detect\n%s", read_file("/proc/cpuinfo", NULL)));
	assert_int_equal(mount("cpuinfo", "/proc/cpuinfo", NULL, MS_BIND, NULL), 0);

	struct finished chosen =
		bbprof("profile", QUICK, "--regions=data", target("chase"), "work");
	struct finished named =
		bbprof("profile", KERNEL, "--regions=data", target("chase"), "work");

	assert_int_equal(umount("/proc/cpuinfo"), 0);
	assert_contains(succeeds(chosen).err, "the evict back end");
	assert_contains(chosen.err, "the kernel back end is not used");
	succeeds(named);
	assert_string_equal(text_at(load(PROFILE), "backend"), "kernel");
	assert_contains(named.err, "trap into the kernel");
}

TEST(a_shared_page_stays_cached_and_is_reported)
{
	assert_contains(succeeds(bbprof("profile", KERNEL, "--regions=anon,heap", target("watched"),
					"work", "--", "shared"))
				.err,
			"other processes may map it");
	take_log();
}

TEST(doctor_tries_the_module_and_an_ordinary_user_is_told_why_not)
{
	struct launch user = { copy_here(built("bbprof"), "bbprof"), become_nobody };
	char *program = copy_here(target("chase"), "chase");

	assert_contains(succeeds(bbprof("doctor")).out, "non-cacheable memory work");
	fails_with(run_with(user, "profile", KERNEL, program, "work"), 3, "CAP_SYS_ADMIN");
	assert_contains(
		succeeds(run_with(user, "profile", QUICK, "--regions=data", program, "work")).err,
		"the evict back end");
}

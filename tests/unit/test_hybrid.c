/* Counters, default cores and the self-test on fake machines with several types of core. */
#include "commands/inject/cpu_assignment.h"
#include "commands/roi/region_events.h"
#include "regulator/regulate_run.h"
#include "regulator/source_selftest.h"
#include "stress/stressor_set.h"
#include "support.h"
#include "trial/perf_counters.h"
#include "unit/fake_machine.h"

/* Returns the count of @name for a thread that runs on the first core and then on the last two. */
static double count_moving_thread(const char *name, int last, bool *multiplexed)
{
	CLEANUP(perf_counters_deinit) struct perf_counters events = { 0 };
	double count = 0;

	fake_machine.events_per_line[1] = 3;
	assert_ok(perf_counters_init(&events, name));
	assert_ok(perf_counters_open_on(&events, 0, -1));
	perf_counters_enable(&events, true);
	fake_machine_run(0, 1000);
	fake_machine_run(last - 1, 40);
	fake_machine_run(last, 60);
	assert_ok(perf_counters_read(&events, &count));
	*multiplexed = events.list.at->multiplexed;
	return count;
}

TEST(events_count_on_every_type_of_core)
{
	static const char *const names[] = { "cycles", "LLC-loads", "r17" };
	bool multiplexed;

	for (size_t i = 0; i < 2 * ARRAY_SIZE(names); i++) {
		fake_machine_boot(FAKE_RK3588, "0-7");
		fake_machine.has_extended_type = i % 2;
		assert_int_equal(count_moving_thread(names[i / 2], 7, &multiplexed), 1300);
		assert_false(multiplexed);
		fake_machine_boot(FAKE_ALDER_LAKE, "0-15");
		assert_int_equal(count_moving_thread(names[i / 2], 15, &multiplexed), 1300);
		assert_false(multiplexed);
	}
	fake_machine_boot(FAKE_ORIN, "0-11");
	assert_int_equal(count_moving_thread("cycles", 11, &multiplexed), 1300);
}

TEST(only_multiplexing_scales_a_count)
{
	bool multiplexed;

	fake_machine_boot(FAKE_ALDER_LAKE, "0-15");
	fake_machine.running_share = 0.25;
	assert_int_equal(count_moving_thread("cycles", 15, &multiplexed), 1300);
	assert_true(multiplexed);
}

TEST(a_raw_event_gets_the_type_of_its_core)
{
	CLEANUP(event_counter_deinit) struct event_counter counter = { 0 };
	struct model model;

	fake_machine_boot(FAKE_ALDER_LAKE, "0-15");
	assert_ok(model_of_event("r412e", &model));
	assert_ok(event_counter_add(&counter, &model, EVENT_COUNTER_ALL_THREADS, 12));
	fake_machine_run(12, 500);
	assert_ok(event_counter_read(&counter));
	assert_int_equal(counter.total, 500);

	assert_ok(memguard_set(-1, 12, &model, 1e6, NS_PER_MS, false));
	assert_int_equal(fake_machine.guard.event_type, 10);
	assert_ok(memguard_set(-1, 2, &model, 1e6, NS_PER_MS, false));
	assert_int_equal(fake_machine.guard.event_type, PERF_TYPE_RAW);
}

/* Plans the regulation of a program by MemPol. */
static void plan_program(struct regulation_plan *plan, const char *model)
{
	static struct amount budget = { 1e8, AMOUNT_BYTES };
	static char *none[] = { NULL };
	static struct startup_env startup = { .environment = none };
	struct regulation_config config = {
		.policy = POLICY_MEMPOL,
		.model = model,
		.budgets = { .at = &budget, .count = 1 },
		.regulator_cpu = CPU_ANY,
		.child = { .program = "/bin/true", .args = none, .startup = &startup },
	};

	assert_ok(regulation_plan_init(plan, &config));
}

/* Returns the lines that a regulated program is charged for accessing 100 lines on @cpu. */
static double lines_charged(const char *model, int cpu)
{
	CLEANUP(regulation_plan_deinit) struct regulation_plan plan = { 0 };
	CLEANUP(event_counter_deinit) struct event_counter counter = { 0 };
	core_model_list models AUTO_VEC = { 0 };

	plan_program(&plan, model);
	assert_ok(regulation_plan_thread_models(&plan, &models));
	vec_each(entry, &models)
		assert_ok(event_counter_add(&counter, &entry->model, getpid(), entry->cpu));
	fake_machine_run(cpu, 100);
	assert_ok(event_counter_read(&counter));
	return counter.total / KPROFILER_LINE_BYTES;
}

TEST(a_program_is_charged_on_cores_outside_its_affinity)
{
	fake_machine_boot(FAKE_RK3588, "4-7");
	assert_int_equal(lines_charged(NULL, 6), 200);
	assert_int_equal(lines_charged(NULL, 1), 25);
	fake_machine_boot(FAKE_ALDER_LAKE, "0-7");
	assert_int_equal(lines_charged(NULL, 15), 200);
	assert_int_equal(lines_charged("r412e", 15), 100);
	fake_machine_boot(FAKE_ORIN, "0-3");
	assert_between(lines_charged(NULL, 11), 133, 134);
}

static size_t groups_per_thread(const char *model)
{
	CLEANUP(regulation_plan_deinit) struct regulation_plan plan = { 0 };
	core_model_list models AUTO_VEC = { 0 };

	plan_program(&plan, model);
	assert_ok(regulation_plan_thread_models(&plan, &models));
	return models.count;
}

TEST(a_thread_has_one_group_for_each_pmu_if_its_events_can_name_one)
{
	fake_machine_boot(FAKE_ALDER_LAKE, "0-15");
	assert_int_equal(groups_per_thread(NULL), 2);
	fake_machine_boot(FAKE_RK3588, "0-7");
	fake_machine.has_extended_type = false;
	assert_int_equal(groups_per_thread(NULL), 2);
	assert_int_equal(groups_per_thread("LLC-loads"), 8);
	assert_int_equal(lines_charged("LLC-loads", 0), 100);
	assert_int_equal(lines_charged("LLC-loads", 7), 100);
}

/* Returns what a thread of an instrumented program counts of @name, as the runtime opens it. */
static uint64_t count_in_region(const char *name)
{
	CLEANUP(string_list_deinit) string_list names = { 0 };
	struct bbprof_segment *segment = scoped(xcalloc(1, sizeof(*segment)));
	int fds[BBPROF_MOST_EVENTS];
	uint64_t total = 0;

	assert_ok(region_events_configure(name, segment, &names));
	assert_int_equal(segment->event_count, 2);
	assert_string_equal(names.at[1], "");
	for (int i = 0; i < 2; i++)
		fds[i] = pmu_open((struct perf_event_attr *)segment->events[i], 0, -1, -1);
	fake_machine_run(0, 1000);
	fake_machine_run(7, 30);
	for (int i = 0; i < 2; i++) {
		uint64_t reading[3];

		assert_true(read(fds[i], reading, sizeof(reading)) > 0);
		total += reading[0];
		close(fds[i]);
	}
	return total;
}

TEST(the_events_of_code_regions_count_on_every_type_of_core)
{
	CLEANUP(string_list_deinit) string_list names = { 0 };
	struct bbprof_segment *segment = scoped(xcalloc(1, sizeof(*segment)));

	fake_machine_boot(FAKE_RK3588, "0-7");
	assert_int_equal(count_in_region("cycles"), 1030);
	fake_machine.has_extended_type = false;
	assert_int_equal(count_in_region("r17"), 1030);
	assert_error(region_events_configure("cycles", segment, &names), STATUS_MACHINE,
		     "every type of core");
	assert_error(region_events_configure("r1,r2,r3,r4,r5", segment, &names), STATUS_USAGE,
		     "at most 8");
}

TEST(a_default_core_is_a_fast_one)
{
	static const struct {
		enum fake_board board;
		int target, helper, first_other;
		const char *affinity;
	} cases[] = {
		{ FAKE_RK3588, 7, 6, 4, "0-7" },       { FAKE_ORIN, 11, 10, 0, "0-11" },
		{ FAKE_ALDER_LAKE, 7, 6, 0, "0-15" },  { FAKE_ALDER_LAKE, 15, 14, 8, "8-15" },
		{ FAKE_STRIX_POINT, 3, 2, 0, "0-11" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct cpus cpus = { 0 };
		int others[CPU_SETSIZE];

		fake_machine_boot(cases[i].board, cases[i].affinity);
		assert_ok(cpus_choose(&cpus, CPU_ANY, CPU_ANY));
		assert_int_equal(cpus.target, cases[i].target);
		assert_int_equal(cpus.helper, cases[i].helper);
		assert_int_equal(cpus_others(&cpus, others), CPU_COUNT(&cpus.inherited) - 1);
		assert_int_equal(others[0], cases[i].first_other);
	}
}

TEST(one_core_stands_for_each_type)
{
	cpu_set_t set, expected;

	fake_machine_boot(FAKE_RK3588, "0-7");
	assert_true(cpus_parse("2-7", &set) && cpus_parse("2,4", &expected));
	set = cores_one_of_each_type(&set);
	assert_true(CPU_EQUAL(&set, &expected));
}

TEST(regulate_and_inject_choose_fast_cores)
{
	CLEANUP(regulation_plan_deinit) struct regulation_plan plan = { 0 };
	struct inject_config config = { .target.cpu = CPU_ANY, .regulation.regulator_cpu = 7 };
	struct cpu_assignment assignment = { 0 };

	fake_machine_boot(FAKE_ALDER_LAKE, "0-15");
	plan_program(&plan, NULL);
	assert_int_equal(plan.regulator_cpu, 8);
	assert_true(CPU_ISSET(0, &plan.subject_cpus));

	assert_ok(cpu_assignment_init(&assignment, &config));
	vec_free(&assignment.list);
	assert_int_equal(assignment.cpus.target, 6);
}

/* Tests @model on P-cores and E-cores whose events see these shares of the lines. */
static struct error *selftest(const char *model, double p_share, double e_share, bool *warned)
{
	CLEANUP(regulation_plan_deinit) struct regulation_plan plan = { 0 };
	CLEANUP(warning_list_deinit) warning_list warnings = { 0 };

	fake_machine_boot(FAKE_ALDER_LAKE, "0-7");
	fake_machine.events_per_line[0] = p_share;
	fake_machine.events_per_line[1] = e_share;
	plan_program(&plan, model);

	struct error *error = source_selftest_run(&plan, &warnings);

	*warned = warning_exists(&warnings, "undercounts");
	return error;
}

TEST(the_self_test_refuses_a_model_that_misses_much_of_a_stream)
{
	bool warned;

	assert_ok(selftest(NULL, 0.9, 1, &warned));
	assert_false(warned);
	assert_ok(selftest("intel-reads", 0.9, 1, &warned));
	assert_false(warned);
	assert_ok(selftest(NULL, 0.8, 1, &warned));
	assert_true(warned);
	assert_error(selftest(NULL, 0.7, 1, &warned), STATUS_MACHINE, "only 70% of the traffic");
	assert_error(selftest("intel-reads", 0.7, 1, &warned), STATUS_MACHINE, "only 35%");
	assert_error(selftest("r412e", 0.7, 1, &warned), STATUS_MACHINE, "only 35%");
	assert_error(selftest(NULL, 1, 0.2, &warned), STATUS_MACHINE,
		     "20% of the traffic of core 8");
}

/* Tests a model that sees @share of the lines, with a cache of 32 MiB. */
static struct error *selftest_with_memory(double share, unsigned int available_mib, bool *warned)
{
	CLEANUP(regulation_plan_deinit) struct regulation_plan plan = { 0 };
	CLEANUP(warning_list_deinit) warning_list warnings = { 0 };

	fake_machine_boot(FAKE_ALDER_LAKE, "0-7");
	fake_machine_set_memory(32, available_mib);
	fake_machine.events_per_line[0] = share;
	plan_program(&plan, NULL);

	struct error *error = source_selftest_run(&plan, &warnings);

	*warned = warning_exists(&warnings, "fits_cache");
	warning_remove(&warnings, "fits_cache");
	stressor_set_check_default(0, 2, &warnings);
	assert_int_equal(warning_exists(&warnings, "fits_cache"), *warned);
	return error;
}

/* The buffers are whole huge pages, which can have 32 MiB. */
TEST(the_self_test_allows_for_a_buffer_that_has_shrunk_towards_the_cache)
{
	bool warned;

	assert_error(selftest_with_memory(0.6, 1000, &warned), STATUS_MACHINE, "only 60%");
	assert_ok(selftest_with_memory(0.6, 128, &warned));
	assert_false(warned);
	assert_error(selftest_with_memory(0.3, 128, &warned), STATUS_MACHINE, "only 30%");
	assert_ok(selftest_with_memory(0.1, 64, &warned));
	assert_true(warned);
}

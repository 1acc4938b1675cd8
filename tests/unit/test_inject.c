/* Calibration, the search and the closed loop, on a simulated memory system with a known answer. */
#include <math.h>
#include <sys/stat.h>

#include "commands/inject/control_log.h"
#include "commands/inject/intensity_search.h"
#include "commands/inject/intensity_sweep.h"
#include "commands/inject/rate_controller.h"
#include "noise.h"
#include "platform/topology.h"
#include "stats/summary.h"
#include "support.h"

#define BOUND 0.1
#define QUANTILE 0.95
#define FULL_PER_S 4.4e9
#define SEEDS 20

/* At an injection rate r, the task is slower by floor + most * r ^ power. */
struct memory {
	double max, power, floor;
	double alone_ns, noise, hiccups;
	struct random random;
	size_t blocks_left; /* until it fails, or 0 */
	double apart_share; /* of the shakes, after which the cores hardly interfere */
	int near_idles; /* that come first, whatever that share is */
	bool apart;
};

/* The sequential task on the paper's Cortex-A57: 2.5 times as slow at full rate, and 10% at 30%. */
static struct memory papers(uint64_t seed)
{
	return (struct memory){ 1.5, 2.25, 0, 120e3, 0.02, 0.01, .random = { seed } };
}

/* As on two virtual cores: slower in proportion to the rate, and by 30% at most. */
static struct memory linear(uint64_t seed)
{
	struct memory memory = papers(seed);

	memory.max = 0.3;
	memory.power = 1;
	return memory;
}

static double slowdown_at(const struct memory *memory, double rate)
{
	return rate ? memory->floor + memory->max * pow(rate, memory->power) : 0;
}

static double known_rate(const struct memory *memory)
{
	return fmin(pow(BOUND / memory->max, 1 / memory->power), 1);
}

/* As there, an intensity of 0.8% gives 30%: a line takes as long as 54 idle instructions. */
static double rate_at(double intensity)
{
	return intensity ? 54 / (53 + 1 / intensity) : 0;
}

static double call_ns(struct memory *memory, double rate)
{
	double ns = memory->alone_ns * (1 + slowdown_at(memory, memory->apart ? rate / 8 : rate)) *
		    exp(memory->noise * normal(&memory->random));

	return uniform(&memory->random) < memory->hiccups ? 3 * ns : ns;
}

static struct error *simulate(struct inject_ops *ops, struct intensity_samples *samples,
			      size_t runs)
{
	struct memory *memory = ops->context;
	double rate = rate_at(samples->intensity);

	if (memory->blocks_left && !--memory->blocks_left)
		return error_new(STATUS_FAILED, "none", "cut short");
	for (size_t i = 0; i < runs; i++)
		vec_push(&samples->times_ns, call_ns(memory, rate));
	vec_push(&samples->rates, FULL_PER_S * rate * exp(0.01 * normal(&memory->random)));
	ops->time_ns += 4e6;
	return NULL;
}

static struct error *idle_cores(struct inject_ops *ops)
{
	struct memory *memory = ops->context;

	memory->apart = memory->near_idles-- <= 0 && uniform(&memory->random) < memory->apart_share;
	return NULL;
}

static struct inject_ops inject_ops_on(struct memory *memory)
{
	return (struct inject_ops){ simulate,
				    memory->apart_share ? idle_cores : NULL,
				    .context = memory,
				    .bound = BOUND,
				    .quantile = QUANTILE,
				    .runs = 100,
				    .random = memory->random };
}

static struct tolerance search(struct memory memory)
{
	CLEANUP(calibration_deinit) struct calibration calibration = { 0 };
	intensity_point_list intensity_points AUTO_VEC = { 0 };
	struct inject_ops ops = inject_ops_on(&memory);
	struct tolerance tolerance = { 0 };
	bool checked = false;

	assert_ok(calibration_init(&calibration, &ops));
	assert_ok(intensity_search(&ops, &calibration, &intensity_points, &tolerance));
	vec_each(point, &intensity_points)
		checked |= point->stage == STAGE_CHECK && point->intensity == tolerance.intensity &&
			   point->slowdown.high <= BOUND;
	assert_int_equal(checked, tolerance.intensity > 0);
	return tolerance;
}

TEST(the_search_finds_the_known_answer_and_stays_below_it)
{
	/* The paper's tasks tolerate 30%, 16% and 80%. The last is far more sensitive. */
	static const double shapes[][2] = { { 1.5, 2.25 }, { 1.5, 1.48 }, { 0.2, 3.1 }, { 5, 1 } };

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		for (uint64_t seed = 0; seed < SEEDS / 4; seed++) {
			struct memory memory = papers(100 * i + seed);

			memory.max = shapes[i][0];
			memory.power = shapes[i][1];

			struct tolerance tolerance = search(memory);

			assert_int_equal(tolerance.verdict, TOLERANCE_SOME);
			assert_false(tolerance.noisy);
			assert_between(rate_at(tolerance.intensity) / known_rate(&memory), 0.75,
				       1.01);
		}
	}
}

TEST(the_answer_holds_for_the_worse_of_two_states)
{
	for (uint64_t seed = 0; seed < SEEDS / 2; seed++) {
		struct memory memory = papers(seed);

		memory.apart = true;
		memory.apart_share = 0.3;
		assert_between(rate_at(search(memory).intensity) / known_rate(&memory), 0.2, 1.01);
	}
}

TEST(a_machine_with_states_keeps_a_reserve_unless_it_has_room)
{
	for (uint64_t seed = 0; seed < SEEDS / 4; seed++) {
		struct memory memory = linear(seed);

		memory.apart_share = 0.01;
		assert_between(rate_at(search(memory).intensity) / known_rate(&memory), 0.5, 0.7);
		memory.max = 0.03;
		assert_int_equal(search(memory).verdict, TOLERANCE_FULL);
	}
}

TEST(a_state_that_only_the_first_try_has_met_is_not_forgotten)
{
	for (uint64_t seed = 0; seed < SEEDS / 4; seed++) {
		struct memory memory = linear(seed);

		memory.apart_share = 1;
		memory.near_idles = 1;
		assert_between(rate_at(search(memory).intensity) / known_rate(&memory), 0.5, 1);
	}
}

TEST(all_or_nothing_may_be_safe_and_noise_proves_neither)
{
	struct memory calm = papers(1), touchy = papers(2), wild = papers(3);

	calm.max = 0.03;
	assert_int_equal(search(calm).verdict, TOLERANCE_FULL);
	assert_true(search(calm).intensity == 1);
	touchy.floor = 0.3;
	assert_int_equal(search(touchy).verdict, TOLERANCE_NONE);
	assert_true(search(touchy).intensity == 0);
	wild.noise = 3;
	assert_int_equal(search(wild).verdict, TOLERANCE_UNPROVEN);
}

TEST(calibration_meets_its_targets)
{
	CLEANUP(calibration_deinit) struct calibration calibration = { 0 };
	struct memory memory = papers(4);
	struct inject_ops ops = inject_ops_on(&memory);

	assert_ok(calibration_init(&calibration, &ops));
	assert_between(calibration_full_per_s(&calibration), 0.97 * FULL_PER_S, 1.03 * FULL_PER_S);
	for (int step = 0; step < 16; step++) {
		double rate = 0.001 * pow(1.55, step), intensity = 0;

		assert_between(rate_at(calibration_intensity(&calibration, rate)) / rate, 0.95,
			       1.05);
		assert_ok(calibration_tune(&calibration, &ops, rate * FULL_PER_S, &intensity));
		assert_between(rate_at(intensity) / rate, 0.97, 1.03);
	}
}

TEST(a_sweep_bounds_the_true_slowdowns_and_keeps_what_it_has_when_cut_short)
{
	size_t points = 0, covered = 0;

	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		CLEANUP(calibration_deinit) struct calibration calibration = { 0 };
		intensity_point_list intensity_points AUTO_VEC = { 0 };
		struct memory memory = papers(seed);
		struct inject_ops ops = inject_ops_on(&memory);

		assert_ok(calibration_init(&calibration, &ops));
		assert_ok(intensity_sweep(&ops, &calibration, NULL, 0, &intensity_points));
		assert_int_equal(intensity_points.count, 17);
		for (struct intensity_point *at = intensity_points.at + 1;
		     at < intensity_points.at + 17; at++) {
			double truth = slowdown_at(&memory, rate_at(at->intensity));

			assert_int_equal(at->runs, 100);
			assert_true(at->per_s.value > at[-1].per_s.value);
			points++;
			covered += at->slowdown.low <= truth && truth <= at->slowdown.high;
		}
		intensity_points.count = 0;
		memory.blocks_left = 50;
		assert_error(intensity_sweep(&ops, &calibration, NULL, 0, &intensity_points),
			     STATUS_FAILED, "cut short");
		assert_int_equal(intensity_points.count, 17);
		assert_between(intensity_points.at[1].runs, 10, 15);
	}
	assert_between((double)covered / (double)points, 0.93, 1);
}

/* Late is what takes over the bound longer than the quantile of the task alone, as it is then. */
static void steer(struct rate_controller *controller, struct memory *memory, double *late_share,
		  double *rate)
{
	const int calls = 2000, settling = 300;
	double limit_ns = (1 + BOUND) * memory->alone_ns * exp(1.75 * memory->noise);
	double rates[2000];
	size_t count = 0;

	*late_share = 0;
	for (int call = 0; call < calls; call++) {
		double ns = call_ns(memory, rate_controller_rate(controller));

		if (call >= settling && rate_controller_rate(controller))
			rates[count++] = rate_controller_rate(controller);
		*late_share += (ns > limit_ns) / (double)calls;
		rate_controller_observe(controller, ns);
	}
	assert_between(count, 0.8 * (calls - settling), calls);
	*rate = summary_median(rates, count);
}

TEST(the_closed_loop_follows_a_task_that_changes)
{
	/* Its time alone, and its slowdown at full rate. */
	static const double acts[][2] = { { 120e3, 1.5 }, { 120e3, 0.02 }, { 120e3, 8 },
					  { 300e3, 1.5 }, { 60e3, 4 },	   { 64e3, 0.4 } };

	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct memory memory = papers(seed);
		struct rate_controller controller;

		rate_controller_init(&controller, BOUND, QUANTILE);
		for (size_t act = 0; act < ARRAY_SIZE(acts); act++) {
			double late_share, rate;

			memory.alone_ns = acts[act][0];
			memory.max = acts[act][1];
			steer(&controller, &memory, &late_share, &rate);
			assert_between(late_share, 0, 1 - QUANTILE);
			assert_between(rate / known_rate(&memory), 0.75, 1.05);
		}
	}
}

TEST(a_long_log_stays_small_and_loses_no_call)
{
	CLEANUP(control_log_deinit) struct control_log log = { 0 };
	struct injection_result injection = { 0 };
	int64_t calls = 0;

	for (int i = 0; i < 100001; i++)
		control_log_add(&log, (struct log_entry){ 1e6, 2e6, 0.5, 0.5, i % 10 ? 100 : 200,
							  100, 1, !(i % 10) });
	control_log_timeline(&log, BOUND, &injection);
	assert_between(injection.timeline.count, 200, 400);
	vec_each(sample, &injection.timeline)
		calls += sample->calls;
	vec_free(&injection.timeline);
	assert_int_equal(calls, 100001);

	struct intensity_point all = control_log_point(&log, QUANTILE);

	assert_between(all.kept, 0.8999, 0.9001);
	assert_between(all.per_s.value, 1.999e9, 2.001e9);
	assert_true(all.slowdown.value == 1);
}

static void list_cores(const char *folder, const char *file, const char *list)
{
	char *path = formatted("system/cpu/cpu1/%s/%s", folder, file);

	for (char *slash = path; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		mkdir(path, 0777);
	}
	write_text(path, list);
}

static int cluster_size(void)
{
	cpu_set_t set = cores_cluster(".", 1);

	return CPU_COUNT(&set);
}

TEST(a_cluster_is_the_nearest_group_beyond_one_core)
{
	assert_int_equal(cluster_size(), 1);
	list_cores("topology", "core_siblings_list", "0-31\n");
	assert_int_equal(cluster_size(), 32);
	list_cores("topology", "thread_siblings_list", "1,17\n");
	list_cores("topology", "cluster_cpus_list", "1,17\n");
	list_cores("cache/index2", "shared_cpu_list", "1,17\n");
	list_cores("cache/index3", "shared_cpu_list", "0-7,16-23\n");
	assert_int_equal(cluster_size(), 16);
	list_cores("topology", "cluster_cpus_list", "0-3\n");
	assert_int_equal(cluster_size(), 4);
}

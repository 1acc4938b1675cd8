/* The arithmetic behind "bbprof roi". */
#include <math.h>

#include "commands/roi/bottleneck.h"
#include "commands/roi/estimate.h"
#include "commands/roi/timeline.h"
#include "result/read.h"
#include "stats/random.h"
#include "support.h"

TEST(an_interval_holds_the_true_total_about_95_times_in_100)
{
	struct random random = { 1 };
	int held = 0;

	for (int run = 0; run < 1000; run++) {
		struct bbprof_tally stats = {
			.executions = 2001, .counted = 41, .sampled = 41, .first_bytes = 100000
		};
		double truth = 100000;

		for (int call = 0; call < 2000; call++) {
			double bytes = (double)(100 + random_below(&random, 900));

			truth += bytes;
			stats.sum_bytes += call % 50 ? 0 : bytes;
			stats.sum_squares += call % 50 ? 0 : bytes * bytes;
		}

		struct extrapolation estimate = estimate_extrapolation(&stats);
		double total = estimate.scale * (100000 + stats.sum_bytes);

		held += fabs(total - truth) <= estimate.relative_error * total;
	}
	assert_between(held, 930, 970);
}

TEST(threads_overlap_only_while_they_run_together)
{
	assert_between(estimate_concurrency((struct span[]){ { 10, 20 }, { 0, 10 } }, 2), 1, 1);
	assert_between(estimate_concurrency((struct span[]){ { 0, 10 }, { 0, 10 } }, 2), 2, 2);
	assert_between(estimate_concurrency((struct span[]){ { 2, 7 }, { 0, 10 } }, 2), 1.5, 1.5);
	assert_between(estimate_concurrency(NULL, 0), 1, 1);
}

TEST(counters_cost_a_busy_core_their_share_and_a_waiting_one_little)
{
	struct traffic_sums sums = {
		.mix = { [BBPROF_MIX_INSTRUCTIONS] = 3000, [BBPROF_MIX_ADDED] = 1000 }
	};

	assert_between(estimate_plain_ns(200, &sums, 0.1), 150, 150);
	assert_between(estimate_plain_ns(100000, &sums, 0.1), 99900, 99900);
}

static const char membench[] =
	"{\"format\": \"bbprof\", \"version\": 1, \"kind\": \"membench\", \"points\": ["
	"{\"op\": \"read\", \"size_bytes\": 32768, \"bytes_per_s\": 1e11},"
	"{\"op\": \"read\", \"size_bytes\": 1e9, \"bytes_per_s\": 1e10},"
	"{\"op\": \"read\", \"size_bytes\": 1e9, \"bytes_per_s\": 1e9, \"stride_bytes\": 4096},"
	"{\"op\": \"read\", \"size_bytes\": 1e9, \"bytes_per_s\": 2e10, \"cores\": 8},"
	"{\"op\": \"write\", \"size_bytes\": 1e9, \"bytes_per_s\": 5e9},"
	"{\"op\": \"chase\", \"pattern\": \"random\", \"size_bytes\": 1e9, \"latency_ns\": 100}]}";

/* For a region that takes a second, with @instructions for each load of 8 bytes. */
static const char *verdict(double read, double written, double threads, double instructions)
{
	CLEANUP(result_deinit) struct bench_result result = EMPTY_BENCH_RESULT;
	struct traffic_record region = { .time_ns = 1e9, .thread_time_ns = threads * 1e9 };
	struct memory_limits limits;

	region.sums.read[BBPROF_HEAP] = read;
	region.sums.written[BBPROF_HEAP] = written;
	region.sums.mix[BBPROF_MIX_LOADS] = read / 8;
	region.sums.mix[BBPROF_MIX_INSTRUCTIONS] = instructions * read / 8;
	traffic_record_derive(&region);
	write_text("membench", membench);
	assert_ok(result_load(&result.head, &(struct result_source){ .path = "membench" }));
	assert_ok(bottleneck_find_limits(&result, "membench", &limits));
	bottleneck_classify(&limits, &region);
	return scoped(region.bound);
}

TEST(a_region_is_judged_by_the_figures_of_memory_alone)
{
	assert_string_equal(verdict(9e9, 0, 1, 2), "bandwidth");
	assert_string_equal(verdict(0, 4e9, 1, 2), "bandwidth");
	assert_string_equal(verdict(4e9, 0, 1, 2), "neither");
	assert_string_equal(verdict(5e10, 0, 1, 2), "cache");
	assert_string_equal(verdict(1.8e10, 0, 8, 2), "bandwidth");
	assert_string_equal(verdict(1e8, 0, 1, 4), "latency");
	/* One load from each line, and a region that sleeps. */
	assert_string_equal(verdict(1.2e9, 0, 1, 2), "latency");
	assert_string_equal(verdict(5e3, 0, 1, 4), "neither");
	assert_string_equal(verdict(1e8, 0, 1, 400), "neither");
}

TEST(a_long_timeline_stays_short_and_keeps_its_area)
{
	CLEANUP(timeline_deinit) struct timeline timeline = { .step_ns = 1000 };
	CLEANUP(result_deinit) struct traffic_result traffic = EMPTY_TRAFFIC;
	struct region_stats stats = { 0 };
	struct segment segment = { .regions = { (char *[]){ "r" }, 1, 1 },
				   .region_stats = { &stats, 1, 1 } };
	double area = 0, start_ns = 0;

	for (uint64_t ns = 0; (ns = timeline_next_ns(&timeline)) < 100000000;) {
		stats.bytes = ns < 50000000 ? ns : stats.bytes;
		timeline_add(&timeline, &segment, ns);
	}
	vec_push(&traffic.lists[BREAKDOWN_REGION], .name = xstrdup("r"), .bytes_read = 1e6);
	timeline_list(&timeline, &segment, &traffic);
	assert_between(traffic.timeline.count, 256, 512);
	vec_each(sample, &traffic.timeline) {
		area += sample->bytes_per_s * (sample->time_ns - start_ns) / 1e9;
		start_ns = sample->time_ns;
		if (sample->time_ns > 51e6)
			assert_between(sample->bytes_per_s, 0, 0);
	}
	assert_between(area, 0.999e6, 1.001e6);
}

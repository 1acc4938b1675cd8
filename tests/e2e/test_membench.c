/* bbprof membench with the user engine, as a user sees it. */
#include <glob.h>
#include <math.h>
#include <signal.h>

#include "arch/flush_check.h"
#include "e2e/harness.h"
#include "stress/access_ops.h"
#include "util/text.h"

#define RESULT "bbprof-membench.json"
#define BRIEF "--engine=user", "--no-plot", "-n3", "--slice=100us"
#define membench(...) succeeds(bbprof("membench", BRIEF, __VA_ARGS__))

static json_t *list_of(const char *key)
{
	return json_object_get(load(RESULT), key);
}

/* One key of every record of a list, as words. */
static char *column(const char *list, const char *key)
{
	char *text = "";
	json_t *record;
	size_t i;

	json_array_foreach(list_of(list), i, record) {
		json_t *value = json_object_get(record, key);

		text = formatted("%s%s%s", text, i ? " " : "",
				 json_string_value(value) ?:
					 value ?
					 (char *)scoped(json_dumps(value, JSON_ENCODE_ANY)) :
					 "-");
	}
	return text;
}

static double first_point(const char *key)
{
	return number_at(json_array_get(list_of("points"), 0), key);
}

#define membench_on_two(...) \
	succeeds(run_with(PREPARED(use_two_cores), "membench", BRIEF, __VA_ARGS__))

TEST(an_ordinary_user_gets_one_point_with_its_spread)
{
	const char *copy = copy_here(built("bbprof"), "bbprof");
	struct finished run =
		succeeds(run_with(((struct launch){ copy, become_nobody }), "membench", "bandwidth",
				  "--size=64K", "--no-plot", "-n20"));
	json_t *result = load(RESULT),
	       *point = json_array_get(json_object_get(result, "points"), 0);

	assert_contains(run.err, "measuring with the user engine");
	assert_contains(run.out, "read, core ");
	assert_contains(run.out, " pages");
	assert_string_equal(text_at(result, "kind"), "membench");
	assert_string_equal(text_at(result, "experiment"), "bandwidth");
	assert_string_equal(text_at(point, "pattern"), "sequential");
	assert_string_equal(text_at(point, "pool"), "default");
	assert_null(json_object_get(point, "latency_ns"));
	assert_between(number_at(point, "size_bytes"), 65536, 65536);
	assert_between(number_at(point, "samples"), 20, 20);
	assert_between(number_at(point, "stressors"), 0, 0);
	assert_between(number_at(point, "bytes_per_s"), number_at(point, "low_bytes_per_s"),
		       number_at(point, "high_bytes_per_s"));
	assert_between(number_at(point, "p95_bytes_per_s"), number_at(point, "worst_bytes_per_s"),
		       number_at(point, "bytes_per_s"));
	assert_string_equal(succeeds(bbprof("show", RESULT)).out, run.out);
}

TEST(every_operation_runs_or_is_said_to_be_lacking)
{
	for (int op = 0; op < KPROFILER_OP_CHASE; op++) {
		struct finished run =
			bbprof("membench", "bandwidth", BRIEF, "--op", access_op_names[op],
			       "--size=100000", "--pattern=random", "--small-pages");

		if (walk_check(&(struct kprofiler_access){ op, .bytes = 128 })) {
			fails_with(run, 3, "lacks");
			continue;
		}
		succeeds(run);
		assert_string_equal(column("points", "op"), access_op_names[op]);
		assert_string_equal(column("points", "size_bytes"), "99968");
		assert_between(first_point("huge_share"), 0, 0);
	}
	for (unsigned int vectors = 0; access_vector_names[vectors]; vectors++) {
		struct finished run = bbprof("membench", "bandwidth", BRIEF, "--size=4K",
					     "--vectors", access_vector_names[vectors]);

		if (vectors > walk_widest_vectors())
			fails_with(run, 3, "lacks");
		else
			assert_contains(succeeds(run).out, access_vector_names[vectors]);
	}
}

/* How slow they are, where a sweep finds the caches, and the pace: see bench/basics.py. */
TEST(flushed_lines_have_a_latency_with_its_spread)
{
	membench("latency", "--size=16K", "-n30", "--cache=flushed");
	assert_string_equal(column("points", "cache"), "flushed");
	assert_between(first_point("latency_p95_ns"), first_point("latency_ns"),
		       first_point("latency_worst_ns"));
}

TEST(a_sweep_ends_at_its_size)
{
	membench("sweep", "--size=9K");
	assert_string_equal(column("points", "size_bytes"), "4096 5120 6144 7168 8192 9216");
}

TEST(the_table_of_a_sweep_marks_where_a_cache_ends)
{
	membench("sweep", "--size=9K");

	json_t *result = load(RESULT), *points = json_object_get(result, "points");
	json_t *level = json_copy(json_array_get(points, 4));

	json_object_set_new(level, "level", json_string("L1"));
	json_object_set_new(result, "levels", json_pack("[o]", level));
	assert_int_equal(json_dump_file(result, "edited.json", 0), 0);
	assert_contains(succeeds(bbprof("show", "edited.json")).out, "<- end of L1");
}

TEST(a_ladder_has_its_own_stressors_on_each_rung)
{
	membench_on_two("ladder", "--op=chase", "--size=8K", "--interfere=copy:32K",
			"--interfere-pattern=strided:1K");
	assert_string_equal(column("points", "stressors"), "0 1");
	assert_string_equal(column("points", "stressor_op"), "copy copy");
	assert_string_equal(column("points", "stressor_pattern"), "strided:1024 strided:1024");
	assert_string_equal(column("points", "stressor_bytes"), "32768 32768");
	assert_between(first_point("stressor_bytes_per_s"), 0, 0);
	assert_between(number_at(json_array_get(list_of("points"), 1), "stressor_bytes_per_s"), 1,
		       1e13);
	fails_with(run_with(PREPARED(use_one_core), "membench", "ladder"), 3,
		   "two different cores");
}

TEST(paced_stressors_give_a_curve_and_an_impossible_pace_gets_a_warning)
{
	membench_on_two("ladder", "--pace=sweep", "--size=8K", "--interfere=read:8K");
	assert_string_equal(column("points", "stressors"), "0 1 1 1 1 1 1 1 1 1 1");
	assert_true(first_point("latency_ns") > 0);
	membench_on_two("latency", "--pace=100TB/s", "--size=8K", "--interfere=modify:8K");
	assert_true(has_warning(load(RESULT), "pace_missed"));
	/* An emulator's slice lasts far longer than it should, and may then keep the pace. */
	if (cache_is_emulated())
		return;
	assert_contains(membench_on_two("latency", "--pace=1MB/s", "--size=8K",
					"--interfere=modify:8K", "--slice=10us")
				.err,
			"longer --slice");
}

TEST(sustainable_ends_in_the_slowest_stride_alone_and_in_lockstep)
{
	json_t *limit, *point;
	size_t i, j;

	assert_contains(membench_on_two("sustainable", "--size=16K", "--op=read,write").out,
			" of writes, for 2 cores together.");
	assert_string_equal(column("points", "stride_bytes"),
			    "64 128 256 64 128 256 64 128 256 64 128 256");
	assert_string_equal(column("limits", "op"), "read read write write");
	assert_string_equal(column("limits", "cores"), "1 2 1 2");

	json_t *result = load(RESULT);

	json_array_foreach(json_object_get(result, "limits"), i, limit) {
		double min = 1e18;

		json_array_foreach(json_object_get(result, "points"), j, point)
			min = j / 3 == i ? fmin(min, number_at(point, "bytes_per_s")) : min;
		assert_between(number_at(limit, "bytes_per_s"), min, min);
	}
	assert_true(has_warning(result, "fits_cache"));
	membench("sustainable", "--size=16K", "--op=read", "--op=write", "--stride=64");
	assert_contains(column("limits", "op"), "read write");
	assert_true(has_warning(load(RESULT), "short_strides"));
}

TEST(events_are_counted_on_each_core)
{
	require_perf();

	struct finished run =
		run_with(PREPARED(use_two_cores), "membench", "bandwidth", BRIEF, "--size=8K",
			 "--interfere=read:8K", "--events=task-clock", "--format=csv");

	assert_contains(succeeds(run).out, ",task-clock:per_line\nbandwidth,read,");

	json_t *events = json_object_get(json_array_get(list_of("points"), 0), "events");

	assert_int_equal(json_array_size(events), 2);
	assert_true(number_at(json_array_get(events, 0), "cpu") !=
		    number_at(json_array_get(events, 1), "cpu"));
	for (size_t i = 0; i < 2; i++)
		assert_between(number_at(json_array_get(events, i), "count"), 1, 1e12);
}

TEST(a_portrait_fits_one_screen_and_every_result_has_its_plots)
{
	struct finished run = membench_on_two("--size=128K", "-o", "portrait.json");
	int lines = 0;

	for (const char *at = run.out; *at; at++)
		lines += *at == '\n';
	assert_in_range(lines, 12, 30);
	assert_contains(run.out, "Sustainable in default");
	require_gnuplot();
	membench_on_two("ladder", "--size=8K", "--interfere=write:8K", "--op=read,chase", "-o",
			"ladder.json");
	membench_on_two("ladder", "--size=8K", "--interfere=write:8K", "--pace=sweep", "-o",
			"load.json");
	succeeds(bbprof("plot", "portrait.json", "ladder.json", "load.json", "-o", "all.svg"));
	for (const char *const *title =
		     (const char *[]){ "Bandwidth: ", "Latency: ", "By size", "By stride",
				       "Stressors together", "By load", NULL };
	     *title; title++)
		assert_contains(read_file("all.svg", NULL), *title);
	assert_null(
		strstr(succeeds(bbprof("report", "portrait.json", "ladder.json", "load.json")).err,
		       "warning"));
	assert_contains(read_file("portrait.html", NULL), "At the worst stride");
	assert_contains(read_file("portrait.html", NULL), "bbprof membench --engine=user");
}

#define LADDER_POINT(pool, other, stressors, rate)                                       \
	"{\"op\": \"read\", \"pool\": \"" pool                                           \
	"\", \"size_bytes\": 4096, \"stressors\": " stressors ", \"bytes_per_s\": " rate \
	", \"stressor_op\": \"write\", \"stressor_bytes\": 64, \"stressor_pool\": \"" other "\"}"
#define HOSTILE "<b>`touch x`'"

TEST(a_matrix_has_pool_against_pool_and_names_stay_text)
{
	write_text(
		"m.json",
		"{\"format\": \"bbprof\", \"version\": 1, \"kind\": \"membench\", "
		"\"experiment\": \"ladder\", \"points\": [" LADDER_POINT("a", "a", "0", "8e9") "," LADDER_POINT(
			"a", "a", "1",
			"4e9") "," LADDER_POINT("a", HOSTILE, "0",
						"8e9") "," LADDER_POINT("a", HOSTILE, "1",
									"7e9") "," LADDER_POINT(HOSTILE,
												"a",
												"0",
												"3e"
												"9") "," LADDER_POINT(HOSTILE,
														      "a",
														      "1",
														      "2e9") "]}");

	const char *matrix = strstr(succeeds(bbprof("show", "m.json")).out, "Pool against pool");

	assert_contains(matrix, formatted("\n  %-16s%16s%28s\n  %-16s%16s\n", "in a", "4.00 GB/s",
					  "7.00 GB/s", "in " HOSTILE, "2.00 GB/s"));
	require_gnuplot();
	succeeds(bbprof("plot", "m.json"));
	assert_contains(read_file("m.svg", NULL), "+100.0%");
	succeeds(bbprof("report", "m.json"));
	assert_null(strstr(read_file("m.html", NULL), "<b>`"));
	assert_int_not_equal(access("x", F_OK), 0);
}

TEST(ctrl_c_saves_the_points_so_far)
{
	pid_t pid = start((struct launch){ 0 }, "membench", "sweep", "--engine=user", "--size=4M",
			  "--slice=10ms", "-n50");

	/* Each point has threads of its own: one to warm up, and one to measure. */
	for (long threads = 0, last = 0; threads < 4; usleep(1000)) {
		AUTO_FREE char *status = file_read("/proc/%d/status", pid);
		AUTO_FREE char *pattern = xasprintf("/proc/%d/task/*", pid);
		glob_t tasks;

		assert_null(strstr(status, "zombie"));
		assert_int_equal(glob(pattern, 0, NULL, &tasks), 0);
		for (size_t i = 0; i < tasks.gl_pathc; i++) {
			long tid = strtol(text_basename(tasks.gl_pathv[i]), NULL, 10);

			threads += tid != pid && tid != last;
			last = tid != pid ? tid : last;
		}
		globfree(&tasks);
	}
	kill(pid, SIGINT);
	assert_int_equal(finish(pid).status, 128 + SIGINT);
	assert_true(json_is_false(json_object_get(load(RESULT), "complete")));
	assert_in_range(json_array_size(list_of("points")), 1, 40);
}

TEST(bad_input_gets_an_error_and_no_result)
{
	static const struct {
		const char *words[4], *part;
		int status;
	} cases[] = {
		{ { "speed" }, "unknown experiment", 2 },
		{ { "bandwidth", "--op=reed" }, "prefetch-l1", 2 },
		{ { "bandwidth", "--op=chase" }, "membench latency", 2 },
		{ { "latency", "--op=read" }, "membench bandwidth", 2 },
		{ { "bandwidth", "--size=63" }, "below one cache line", 2 },
		{ { "bandwidth", "--size=64", "--op=copy" }, "two lines", 2 },
		{ { "ladder", "--interfere=write:1" }, "below one cache line", 2 },
		{ { "bandwidth", "--size=900T" }, "has room for", 2 },
		{ { "ladder", "--interfere=write:1Tx1" }, "has room for", 2 },
		{ { "ladder", "--interfere=writex1000" }, "1000 cores", 3 },
		{ { "bandwidth", "--cpu=1023" }, "not online", 2 },
		{ { "ladder", "--interfere-cpu=1023" }, "not online", 2 },
		{ { "bandwidth", "--pool=nowhere" }, "unknown pool", 2 },
		{ { "bandwidth", "--cache=uncached" }, "cannot make memory uncached", 3 },
		{ { "ladder", "--interfere-cache=uncached" }, "cannot make memory uncached", 3 },
		{ { "bandwidth", "--engine=kernel" }, "kprofiler", 3 },
		{ { "bandwidth", "--stride=100" }, "multiple of 64", 2 },
		{ { "bandwidth", "--stride=8K", "--size=4K" }, "does not fit", 2 },
		{ { "bandwidth", "--stride=4K", "--pattern=random" }, "only the strided", 2 },
		{ { "bandwidth", "--pattern=strided" }, "lacks a stride", 2 },
		{ { "bandwidth", "--pace=1GB/s" }, "no stressors", 2 },
		{ { "latency", "--interfere=read", "--pace=sweep" }, "only a ladder", 2 },
		{ { "sustainable", "--interfere=read" }, "no stressors", 2 },
		{ { "--op=read" }, "portrait, chooses", 2 },
		{ { "latency", "--slice=1s" }, "10us to 10ms", 2 },
	};
	const char *copy = copy_here(built("bbprof"), "bbprof");

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *const *words = cases[i].words;

		fails_with(run_with(((struct launch){ copy, become_nobody }), "membench", words[0],
				    words[1], words[2]),
			   cases[i].status, cases[i].part);
	}
	assert_int_not_equal(access(RESULT, F_OK), 0);
}

/* bbprof cc and bbprof roi as a user sees them. */
#include <signal.h>

#include "e2e/roi_helpers.h"
#include "util/text.h"

#define ODD_NAME "<b>`x`\033"

static void build_lives(void)
{
	use_clang();
	cc("-O2", "-g", roi_source("lives.c"), roi_source("other.c"), "-o", "lives");
}

static struct finished compile_body(const char *body)
{
	write_text("app.c", formatted("#include <bbprof/roi.h>\n"
				      "#define BEGIN BBPROF_ROI_BEGIN(\"r\")\n"
				      "#define END BBPROF_ROI_END(\"r\")\n"
				      "int puts(const char *); int data[9];\n"
				      "int main(int argc, char **argv) {\n%s\nreturn 0; }\n",
				      body));
	return bbprof("cc", "-O2", "app.c", "-o", "app");
}

TEST(it_stands_in_for_the_compiler_of_a_build)
{
	use_clang();
	write_text("Makefile", "app: main.o libother.a\n\t$(CC) -o $@ main.o -L. -lother\n"
			       "libother.a: other.o\n\tar rc $@ $^\n");
	write_text("main.c", "long other_sum(const long *, long), words[100];\n"
			     "int main(void) { return (int)other_sum(words, 100); }\n");
	copy_here(roi_source("other.c"), "other.c");
	copy_here(roi_source("expect.h"), "expect.h");
	unsetenv("MAKEFLAGS");
	succeeds(run_with((struct launch){ .program = scoped(file_find_program("make")) },
			  formatted("CC=%s cc --roi main --roi absent --roi typo", built("bbprof")),
			  "CFLAGS=-O2 -Werror -MMD"));
	assert_contains(roi("./app").err, "no function \"absent\", \"typo\"");
	assert_between(number_at(roi_record("regions", "main"), "static_bytes_read"), 800, 800);

	assert_contains(succeeds(bbprof("cc", "--version")).out,
			formatted("clang version %s", clang_version()));
	assert_contains(succeeds(bbprof("c++", "-v")).err,
			formatted("clang version %s", clang_version()));
	assert_contains(succeeds(bbprof("cc", "-Werror", "-E", "main.c")).out, "words[100]");
	assert_contains(succeeds(bbprof("cc", "--help")).out, "--roi FUNCTION");
	write_text("broken.c", "int main(void) { return }");
	assert_int_equal(bbprof("cc", "broken.c").status, 1);
}

TEST(without_the_pass_markers_are_nothing_and_roi_says_so)
{
	use_clang();
	succeeds(compile_body("BEGIN; data[argc]++; END;"));
	succeeds(run_with((struct launch){ .program = scoped(file_find_program("gcc")) },
			  "-std=c89", "-pedantic", "-Werror", "-I", built("roi/include"), "app.c",
			  "-o", "app"));
	fails_with(bbprof("roi", "./app"), 2, "bbprof cc");
	assert_int_not_equal(access(ROI, F_OK), 0);
}

TEST(unbalanced_markers_are_found_when_compiling_and_when_running)
{
	use_clang();

	struct finished run = compile_body("BEGIN; puts(\"\");");

	assert_int_equal(run.status, 1);
	assert_contains(run.err, "app.c:6: region \"r\" can be left open");
	run = compile_body("END;");
	assert_int_equal(run.status, 1);
	assert_contains(run.err, "has no BBPROF_ROI_BEGIN");

	assert_contains(succeeds(compile_body("BEGIN; if (argc == 1) return 0; END;")).err,
			"can be left open");
	assert_contains(roi("./app").err, "did not pair up");
	roi("./app", "--", "more");
	assert_false(has_warning(load(ROI), "unbalanced"));

	assert_contains(succeeds(compile_body("if (argc > 1) BEGIN; puts(\"\"); END;")).err,
			"can end without");
	assert_contains(roi("./app").err, "did not pair up");
	assert_contains(succeeds(compile_body("for (int i = 0;; i++) { BEGIN; "
					      "if (i == argc) continue; END; if (i == 4) break; }"))
				.err,
			"can begin again");
	assert_contains(roi("./app").err, "did not pair up, 1 time");
	assert_between(number_at(roi_record("regions", "r"), "calls"), 5, 5);

	/* The scope's end is on both ways out. */
	assert_string_equal(
		succeeds(compile_body("BEGIN; for (int i = 0; i < 9; i++) { "
				      "int x = data[i]; if (x) { END; return x; } } END;"))
			.err,
		"");
}

TEST(a_program_that_crashes_or_exits_keeps_its_counts_and_its_status)
{
	build_lives();

	struct finished run = bbprof("roi", "--no-plot", "./lives", "--", "crash");

	assert_int_equal(run.status, 128 + SIGSEGV);
	check_expectations(run, 2);
	assert_contains(run.err, "Segmentation fault");
	assert_true(json_is_false(json_object_get(load(ROI), "complete")));
	assert_between(number_at(roi_record("regions", "fatal"), "bytes_written"), 4 << 20,
		       (4 << 20) + 65536);
	assert_between(number_at(roi_record("regions", "fatal"), "time_ns"), 1,
		       number_at(load(ROI), "runtime_ns"));

	run = bbprof("roi", "--no-plot", "./lives", "--", "leave");
	assert_int_equal(run.status, 7);
	assert_null(strstr(run.err, "warning"));
	assert_between(number_at(roi_record("regions", "endless"), "bytes_written"), 800, 800);
	assert_contains(roi("./lives").err, "entered none of its regions");
}

TEST(sampling_estimates_the_whole_with_an_interval)
{
	const double truth = 8 * ((1 << 19) + 9999 * 200 + 10000 * 600);

	build_lives();
	roi("./lives", "--", "vary");
	assert_between(number_at(roi_record("regions", "varied"), "bytes_written"), truth, truth);
	check_expectations(roi("--sample", "100", "--seed=1", "./lives", "--", "vary"), 3);

	const json_t *varied = roi_record("regions", "varied");

	assert_between(number_at(varied, "counted_calls"), 200, 201);
	assert_between(number_at(varied, "low_bytes"), 0.85 * truth, truth);
	assert_between(number_at(varied, "high_bytes"), truth, 1.15 * truth);

	double first = number_at(varied, "high_bytes");

	roi("--sample", "100", "--seed=2", "./lives", "--", "vary");
	assert_true(number_at(roi_record("regions", "varied"), "high_bytes") != first);
	assert_contains(roi("--sample=1000000", "--seed=1", "./lives", "--", "vary").err,
			"from 1 of its 20000");
}

TEST(a_monitored_program_publishes_every_64_kib)
{
	build_lives();
	check_expectations(roi("--live", "./lives", "--", "publish"), 4);
}

TEST(live_shows_a_server_until_it_is_stopped_and_names_stay_text)
{
	require_gnuplot();
	build_lives();

	pid_t pid = start((struct launch){ 0 }, "roi", "--live", "--interval=20ms", "./lives", "--",
			  "serve");

	await_text(pid, "serving", "");
	await_text(pid, ".err", "B/s");
	kill(pid, SIGTERM);

	struct finished run = finish(pid);

	assert_int_equal(run.status, 128 + SIGTERM);
	assert_contains(run.err, "After ");
	assert_null(strchr(run.err, '\033'));
	assert_null(strchr(run.out, '\033'));
	assert_between(number_at(roi_record("regions", ODD_NAME), "bytes_written"), 4 << 20, 1e15);
	assert_string_equal(
		text_at(json_array_get(json_object_get(load(ROI), "timeline"), 0), "region"),
		ODD_NAME);
	assert_contains(read_file("bbprof-roi.svg", NULL), "`x`");
	succeeds(bbprof("report", ROI));
	assert_contains(read_file("bbprof-roi.html", NULL), "&#60;b&#62;`x`");
	assert_null(strstr(read_file("bbprof-roi.html", NULL), "<b>`x`"));
}

TEST(the_whole_program_breaks_down_by_function_and_block)
{
	use_clang();
	cc("--all", "-O2", "-g", roi_source("parallel.c"), roi_source("other.c"), "-o", "app");

	struct finished run = roi("./app", "--by", "block");
	const double filled = 8 * (1 + 50000 + 50000 * 4 * (20 + 1 + 20) + 4 * 20);
	json_t *result = json_incref(load(ROI)), *record;
	double sum = 0;
	size_t i;

	assert_contains(run.out, "other.c:");
	assert_contains(run.out, succeeds(bbprof("show", ROI, "--by=block")).out);
	json_array_foreach(json_object_get(result, "blocks"), i, record) {
		if (strcmp(text_at(record, "region"), "(program)") == 0 &&
		    strcmp(text_at(record, "name"), "other_fill") == 0)
			sum += number_at(record, "bytes_written");
	}
	json_decref(result);
	assert_between(sum, filled, filled);
	record = roi_record("functions", "other_fill");
	assert_between(number_at(record, "bytes_written"), filled, filled);
	assert_between(number_at(record, "calls"), 2 + 4 * (20 + 1 + 40), 2 + 4 * (20 + 1 + 40));
	assert_between(number_at(roi_record("functions", "unmarked"), "line"), 23, 23);
	assert_true(text_starts_with(roi("./app", "--format=csv", "--by=thread").out,
				     "region,pid,tid,"));
	run = roi("./app", "--format=json");
	assert_string_equal(run.out, read_file(ROI, NULL));
	assert_string_equal(succeeds(bbprof("show", ROI, "--format=json")).out,
			    read_file(ROI, NULL));
}

TEST(a_membench_result_says_what_bounds_a_region)
{
	build_lives();
	write_text("bbprof-membench.json",
		   "{\"format\": \"bbprof\", \"version\": 1, \"kind\": \"membench\", "
		   "\"points\": [{\"op\": \"read\", \"size_bytes\": 1e9, \"bytes_per_s\": 1000}]}");
	roi("./lives", "--", "vary");
	assert_string_equal(text_at(roi_record("regions", "varied"), "bound"), "cache");
	write_text("bbprof-membench.json", "no result");
	assert_contains(roi("./lives", "--", "vary").out, "With --membench");
	fails_with(bbprof("roi", "./lives", "--membench", ROI, "-o", "other.json"), 2,
		   "not of membench");
}

TEST(events_are_counted_in_each_region)
{
	require_perf();
	build_lives();
	roi("--events=page-faults", "./lives", "--", "vary");
	assert_string_equal(text_at(roi_record("events", "page-faults"), "region"), "varied");
	assert_between(number_at(roi_record("events", "page-faults"), "count"), 2, 1100);
	assert_false(has_warning(load(ROI), "events_missing"));
	assert_int_equal(
		bbprof("roi", "--no-plot", "--events=page-faults", "./lives", "--", "crash").status,
		128 + SIGSEGV);
	assert_true(has_warning(load(ROI), "events_missing"));
}

/* The program faults 32 pages in by itself, and has the kernel fill others. */
static void build_whole(void)
{
	use_clang();
	write_text("whole.c",
		   "#include <fcntl.h>\n#include <unistd.h>\n"
		   "volatile char own[32 << 16]; char filled[32 << 16];\n"
		   "int main(void) { for (int i = 0; i < 32; i++) own[i << 16] = 1;\n"
		   "return read(open(\"/dev/zero\", 0), filled, sizeof(filled)) < 0; }\n");
	cc("--all", "-O2", "whole.c", "-o", "whole");
}

TEST(events_of_the_whole_program_leave_out_the_kernel)
{
	require_perf();
	build_whole();
	roi("--events=page-faults", "./whole");
	assert_between(number_at(roi_record("events", "page-faults"), "count"), 2, 64);
	assert_false(has_warning(load(ROI), "events_missing"));
}

TEST(root_may_count_the_kernel_alone)
{
	require_root();
	build_whole();
	roi("--events=page-faults:k", "./whole");
	assert_between(number_at(roi_record("events", "page-faults:k"), "count"), 1, 600);
}

TEST(a_program_that_overwrites_its_counts_does_not_break_the_reader)
{
	int warned = 0;

	build_lives();
	for (int seed = 0; seed < 30; seed++) {
		struct finished run = bbprof("roi", "--no-plot", "./lives", "--", "scribble",
					     formatted("%d", seed));

		assert_between(run.status, 0, 0);
		warned += strstr(run.err, "overwritten") != NULL;
		succeeds(bbprof("show", ROI));
	}
	assert_between(warned, 10, 30);
}

TEST(bad_input_gets_an_error_and_no_result)
{
	use_clang();
	fails_with(bbprof("cc"), 2, "nothing to compile");
	fails_with(bbprof("cc", "--roi"), 2, "needs a value");
	fails_with(bbprof("cc", "--roi", "-O2", "app.c"), 2, "a function's name");
	fails_with(bbprof("cc", "-O2", "--roi", "f", "app.c"), 2, "put it first");
	fails_with(bbprof("roi", "sh", "--", "-c", "kill -KILL $$"), 128 + SIGKILL, "by a signal");
	fails_with(bbprof("roi"), 2, "needs more arguments");
	fails_with(bbprof("roi", "./absent"), 2, "cannot run");
	fails_with(bbprof("roi", "true", "--sample=0"), 2, "--sample");
	fails_with(bbprof("roi", "true", "--by=page"), 2, "region|thread|function|block");
	fails_with(bbprof("roi", "true", "--live", "--sample=10"), 2, "counts every call");
	fails_with(bbprof("roi", "true", "--membench=absent.json"), 2, "cannot read");
	assert_int_not_equal(access(ROI, F_OK), 0);

	setenv("BBPROF_CLANG", "gcc", 1);
	fails_with(bbprof("cc", "app.c"), 3, "is not clang");
	write_text("old-clang", "#!/bin/sh\necho Debian clang version 11.0.1\n");
	setenv("BBPROF_CLANG", "./old-clang", 1);
	fails_with(bbprof("cc", "app.c"), 3, "clang 11, which bbprof does not support");
	fails_with(run_with((struct launch){ .program = copy_here(built("bbprof"), "bbprof") },
			    "cc", "app.c"),
		   3, "not installed");
}

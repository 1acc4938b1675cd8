/* Live trials: in a process that is already running, and in a program that bbprof starts. */
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "arch/flush_check.h"
#include "service.h"
#include "stats/random.h"
#include "util/clock.h"
#include "util/proc.h"

#define PLAIN ((struct launch){ 0 })

static json_t *object_named(const json_t *profile, const char *start)
{
	json_t *page;
	size_t i;

	json_array_foreach(json_object_get(profile, "pages"), i, page) {
		const char *name = json_string_value(json_object_get(page, "object"));

		if (name && strncmp(name, start, strlen(start)) == 0)
			return page;
	}
	return NULL;
}

static json_t *profile_service(const struct service *service)
{
	succeeds(bbprof_beside("profile", QUICK, service->option, "work"));
	service_end(service);

	json_t *profile = load(PROFILE);

	assert_string_equal(text_at(profile, "restart"), "live");
	assert_true(json_is_true(json_object_get(profile, "complete")));
	assert_non_null(page_of(profile, "table", 0));
	return profile;
}

TEST(a_running_process_is_profiled_and_left_as_it_was)
{
	struct service service = service_start(PLAIN, "plain");
	json_t *profile = profile_service(&service);

	assert_string_equal(text_at(profile, "backend"), "cold");
	assert_int_equal(number_at(profile, "pid"), service.pid);
	assert_true(number_at(profile, "longest_pause_ns") > 0);
	assert_non_null(page_of(profile, "table", 2 * 65536 / getpagesize() - 1));
	assert_non_null(object_named(profile, "used by work (service.c:"));
	assert_null(object_named(profile, "unused"));
	assert_null(object_named(profile, "late"));
	/* A call that the tracer had to time would be too short for that. */
	assert_true(cache_is_emulated() || !has_warning(profile, "too_short"));
	assert_contains(succeeds(bbprof("show", PROFILE)).out, "The longest pause");
}

TEST(the_object_that_is_slow_when_cold_comes_first)
{
	simulate_cache();
	/* The second time the object is under a protection key, where the processor has those. */
	for (int has_key = 0; has_key < 2; has_key++) {
		struct service service = service_start(PLAIN, has_key ? "keys" : "plain");

		succeeds(bbprof_beside("profile", "--no-plot", "-n3", service.option, "work"));
		service_end(&service);

		json_t *first = json_array_get(json_object_get(load(PROFILE), "objects"), 0);

		assert_string_equal(text_at(first, "name"), "table");
		assert_true(json_is_true(json_object_get(first, "significant")));
	}
}

TEST(what_a_process_does_meanwhile_stays_right)
{
	static const char *const modes[] = { "threads",	 "handler", "signals", "forks", "jumps",
					     "recurses", "unmaps",  "waits",   "keys",	"spawns" };

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		struct service service = service_start(PLAIN, modes[i]);

		profile_service(&service);
	}
}

TEST(pages_that_a_call_uses_after_a_system_call_are_found)
{
	struct service service = service_start(PLAIN, "syscalls");

	assert_non_null(page_of(profile_service(&service), "late", 0));
}

TEST(a_program_at_a_low_address_has_its_clock_stub_too)
{
	struct launch launch = { .program = target("service-static") };
	struct service threaded = service_start(launch, "threads");

	profile_service(&threaded);

	/* With threads, a busy machine makes some calls do without the stub. */
	struct service service = service_start(launch, "plain");

	assert_true(!has_warning(profile_service(&service), "too_short") || cache_is_emulated());
}

TEST(a_program_whose_file_was_replaced_is_profiled)
{
	const char *program = copy_here(target("service"), "service");

	assert_int_equal(chmod(program, 0755), 0);

	struct service service = service_start((struct launch){ .program = program }, "plain");

	assert_int_equal(rename(copy_here(target("chase"), "new"), program), 0);
	service_note_state(&service);
	profile_service(&service);
}

TEST(a_seccomp_filter_is_suspended_for_root_and_refused_otherwise)
{
	const char *program = copy_here(target("service"), "service");
	struct launch own = { copy_here(built("bbprof"), "bbprof"), become_nobody };

	assert_int_equal(chmod(program, 0755) | chmod(own.program, 0755) | chmod(".", 0777), 0);

	struct service service = service_start((struct launch){ program, become_nobody }, "filter");

	fails_with(collect(start(own, "profile", QUICK, service.option, "work")), 3,
		   "seccomp filter");
	if (geteuid())
		service_end(&service);
	else
		profile_service(&service);
}

TEST(a_process_of_another_user_is_refused_with_the_remedy)
{
	require_root();

	struct launch own = { copy_here(built("bbprof"), "bbprof"), become_nobody };
	struct service service = service_start(PLAIN, "plain");

	assert_int_equal(chmod(own.program, 0755) | chmod(".", 0777), 0);
	fails_with(collect(start(own, "profile", QUICK, service.option, "work")), 3, "with sudo");
	service_end(&service);
}

TEST(bad_requests_leave_the_process_alone)
{
	struct service service = service_start(PLAIN, "threads");
	thread_list threads AUTO_VEC = proc_threads(service.pid);
	const char *pid = service.option;

	fails_with(bbprof_beside("profile", pid), 2, "bbprof functions -p");
	fails_with(bbprof_beside("profile", pid, "wrok"), 2, "did you mean \"work\"");
	fails_with(bbprof_beside("profile", pid, "./service", "work"), 2, "only the function");
	fails_with(bbprof_beside("profile", pid, "--backend=evict", "work"), 2, "--backend");
	fails_with(bbprof_beside("profile", pid, "--then=kill", "work"), 2, "--then kill");
	fails_with(bbprof_beside("profile", pid, "--restart=exec", "work"), 2, "--restart");
	fails_with(bbprof_beside("profile", pid, "--regions=heap", "work"), 1, "its pages are in");
	fails_with(bbprof_beside("profile", pid, "--timeout=50ms", "main"), 1, "has not called");
	fails_with(bbprof_beside("profile", formatted("--pid=%d", threads.at[1]), "work"), 2,
		   formatted("-p %d", service.pid));
	fails_with(bbprof_beside("profile", "--pid=12 13", "work"), 2, "one process");
	service_end(&service);
	fails_with(bbprof("profile", pid, "work"), 2, "there is no process");
}

static void await_tracer(pid_t pid, bool is_traced)
{
	for (uint64_t end_ns = clock_now_ns() + 60 * NS_PER_S;
	     !proc_status_number(pid, "TracerPid") == is_traced; usleep(200))
		assert_true(clock_now_ns() < end_ns);
}

/* Waits for the child that bbprof's front end has left to clean up. This process adopts it. */
static void reap_tracer(const struct service *service)
{
	for (;;) {
		AUTO_FREE char *children = file_read("/proc/self/task/%d/children", getpid());
		pid_t other = 0;
		char *at = children ?: "";

		for (pid_t child; (child = (pid_t)strtol(at, &at, 10));)
			other = child == service->pid ? other : child;
		if (!other)
			return;
		assert_int_equal(waitpid(other, NULL, 0), other);
	}
}

/* BBPROF_LIVE_KILLS sets the number of kills. */
TEST(the_process_survives_when_bbprof_is_killed)
{
	static const char *const modes[] = { "threads", "signals", "waits", "handler" };
	long kills = strtol(getenv("BBPROF_LIVE_KILLS") ?: "12", NULL, 10);
	struct random random = { 1 };

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		struct service service = service_start(PLAIN, modes[i]);

		for (long n = 0; n < kills / (long)ARRAY_SIZE(modes); n++) {
			pid_t pid = n % 3 == 2 ? start(PLAIN, "functions", "--time-limit=60s",
						       service.option) :
						 start(PLAIN, "profile", "--no-plot", "-n1000",
						       service.option, "work");

			/* One kill in eight comes during the start, before anything is traced. */
			if (n % 8 != 7)
				await_tracer(service.pid, true);
			usleep(random_below(&random, n % 2 ? 30000 : 400000));
			kill(pid, SIGKILL);
			assert_int_equal(collect(pid).status, 128 + SIGKILL);
			reap_tracer(&service);
			service_check(&service);
		}
		service_end(&service);
	}
	assert_int_not_equal(access(PROFILE, F_OK), 0);
}

static pid_t start_long_profile(const struct service *service)
{
	unlink(".err");

	pid_t pid = start(PLAIN, "profile", "--no-plot", "-n1000", service->option, "work");

	await_text(pid, ".err", "measuring");
	return pid;
}

TEST(an_interrupt_a_stop_and_the_end_of_the_process_are_survived)
{
	struct service service = service_start(PLAIN, "waits");
	pid_t pid = start_long_profile(&service);

	kill(pid, SIGINT);
	assert_int_equal(collect(pid).status, 128 + SIGINT);
	service_end(&service);

	/* A process that job control has stopped stays stopped. */
	service = service_start(PLAIN, "plain");
	pid = start_long_profile(&service);
	usleep(200000);
	kill(service.pid, SIGSTOP);
	usleep(20000);
	kill(pid, SIGTERM);
	assert_int_equal(collect(pid).status, 128 + SIGTERM);
	assert_int_equal(waitpid(service.pid, NULL, WUNTRACED), service.pid);
	kill(service.pid, SIGCONT);
	service_check(&service);

	pid = start_long_profile(&service);
	kill(service.pid, SIGTERM);
	assert_in_range(collect(pid).status, 0, 1);
	assert_int_equal(finish(service.pid).status, 0);
}

TEST(rank_takes_a_running_process)
{
	struct service service = service_start(PLAIN, "plain");

	succeeds(bbprof_beside("rank", QUICK, service.option, "work"));
	service_end(&service);
	assert_string_equal(text_at(load("bbprof-rank.json"), "restart"), "live");
	assert_true(json_array_size(json_object_get(load("bbprof-rank.json"), "points")) > 1);
}

static uint64_t calls_made(void)
{
	return *(uint64_t *)read_file("calls", NULL);
}

TEST(a_program_that_is_started_for_live_trials_runs_once)
{
	struct finished run = succeeds(bbprof("profile", QUICK, "--restart=live", "--show-output",
					      target("service"), "work", "--", "waits", "300"));

	assert_string_equal(text_at(load(PROFILE), "restart"), "live");
	assert_non_null(page_of(load(PROFILE), "table", 0));
	assert_int_equal(calls_made(), 300);
	assert_memory_equal(run.out, "ready\nwork in", strlen("ready\nwork in"));

	/* A ranking follows its profile. */
	succeeds(bbprof("rank", QUICK, target("service"), "work", "--", "plain", "5000"));
	assert_string_equal(text_at(load("bbprof-rank.json"), "restart"), "live");

	fails_with(
		bbprof("profile", "--restart=live", target("service"), "work", "--", "plain", "2"),
		1, "hundreds of calls");
	assert_int_equal(calls_made(), 2);
}

TEST(a_threaded_program_that_calls_often_gets_live_trials)
{
	require(!cache_is_emulated(), "timing", "an emulated program makes too few calls a second");

	struct finished run =
		succeeds(bbprof("profile", "--no-plot", "--time-limit=4s", "--then=kill",
				target("service"), "work", "--", "threads"));

	assert_contains(run.err, "every trial is a real call");
	assert_string_equal(text_at(load(PROFILE), "backend"), "cold");
}

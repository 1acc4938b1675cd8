/* bbprof regulate on what is already running: -p and --cgroup. */
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "e2e/service.h"
#include "platform/cgroup.h"
#include "util/clock.h"
#include "util/file.h"

#define RESULT "bbprof-regulate.json"
#define PLAIN ((struct launch){ 0 })
#define REGULATE "regulate", "--no-plot", "--no-proof"
#define CLOCK "--source=event:task-clock"
/* One period of running is a debt of many minutes. */
#define NO_BUDGET CLOCK, "--budget=1k/s"
#define TIMEOUT_NS (60 * NS_PER_S)

#define await(condition)                                                                     \
	for (uint64_t end_ns = clock_now_ns() + TIMEOUT_NS; !(condition); usleep(1000)) {    \
		if (clock_now_ns() > end_ns)                                                 \
			fail_msg("never true: %s\n%s", #condition, read_file(".err", NULL)); \
	}

static json_t *subject(void)
{
	return json_array_get(json_object_get(load(RESULT), "subjects"), 0);
}

static pid_t tracer_of(pid_t pid)
{
	return (pid_t)proc_status_number(pid, "TracerPid");
}

static uint64_t processor_time_ns(pid_t pid)
{
	struct timespec time;
	clockid_t clock;

	assert_int_equal(clock_getcpuclockid(pid, &clock), 0);
	assert_int_equal(clock_gettime(clock, &time), 0);
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

/* Returns whether a thread is in a ptrace stop, and no thread of the process runs for a while. */
static bool is_held(pid_t pid)
{
	thread_list threads AUTO_VEC = proc_threads(pid);
	uint64_t before_ns = processor_time_ns(pid);
	bool has_stopped = false;

	usleep(20000);
	vec_each(tid, &threads)
		has_stopped |= proc_stat(*tid).state == 't';
	return has_stopped && processor_time_ns(pid) == before_ns;
}

static void allow_tracing(void)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static pid_t start_shell(const char *script)
{
	struct launch shell = { "/bin/sh", allow_tracing };
	pid_t pid = start(shell, "-c", formatted("echo ready >ready; %s", script));

	await_text(pid, "ready", "ready");
	assert_int_equal(unlink("ready"), 0);
	return pid;
}

static void end_process(pid_t pid)
{
	assert_int_equal(kill(pid, SIGKILL), 0);
	assert_int_equal(waitpid(pid, NULL, 0), pid);
}

static struct service start_streams(const char *mode)
{
	return service_start((struct launch){ .program = target("streams") }, mode);
}

TEST(every_thread_is_held_until_an_interrupt)
{
	require_perf();

	struct service service = service_start(PLAIN, "threads");
	pid_t pid = start(PLAIN, REGULATE, NO_BUDGET, service.option);

	await(is_held(service.pid));
	kill(pid, SIGINT);
	assert_contains(collect(pid).out, "Regulation of service");
	assert_true(number_at(subject(), "pid") == service.pid);
	assert_true(number_at(subject(), "throttled_ns") > 0);
	assert_null(json_object_get(load(RESULT), "cgroup"));
	service_end(&service);
}

TEST(a_new_child_is_held_and_the_status_is_not_passed_on)
{
	require_perf();
	assert_int_equal(mkfifo("go", 0600), 0);

	pid_t shell = start_shell(formatted("read x <go; '%s' faults 1e12 & echo $! >child; wait",
					    built("bench/spender")));
	pid_t pid = start(PLAIN, REGULATE, "--source=event:page-faults", "--budget=4k/s",
			  formatted("--pid=%d", shell));

	await(tracer_of(shell));
	write_text("go", "\n");
	await(file_read_number(0, "child"));

	pid_t child = (pid_t)file_read_number(0, "child");

	/* About 200 of these faults come from MAP_POPULATE, which perf does not count. */
	await(is_held(child) && proc_stat(child).faults > 600);
	end_process(shell);
	assert_true(tracer_of(child));
	end_process(child);
	succeeds(finish(pid));
	assert_true(number_at(subject(), "total") >= 300);
	assert_true(json_is_null(json_object_get(load(RESULT), "exit_status")));
}

TEST(no_transfer_or_wait_is_cut_short)
{
	require_perf();

	struct service service = start_streams("plain");

	for (int i = 0; i < 3; i++) {
		succeeds(bbprof_beside(REGULATE, CLOCK, "--budget=30M/s", "--time-limit=300ms",
				       service.option));
		assert_true(number_at(subject(), "throttles") >= 1);
		service_check(&service);
	}
	service_end(&service);
}

/* If bbprof stopped the idle thread, to throttle it or to detach, the write would end early or
 * bbprof never. */
TEST(a_thread_that_is_stuck_in_a_write_is_left_asleep)
{
	require_perf();

	struct service service = start_streams("stalled");

	succeeds(bbprof_beside(REGULATE, NO_BUDGET, "--time-limit=200ms", service.option));
	service_end(&service);
}

/* BBPROF_LIVE_KILLS sets the number of kills. */
TEST(a_regulated_process_survives_when_bbprof_is_killed)
{
	long kills = strtol(getenv("BBPROF_LIVE_KILLS") ?: "6", NULL, 10);

	require_perf();

	struct service service = start_streams("plain");

	for (long i = 0; i < kills; i++) {
		pid_t pid = start(PLAIN, REGULATE, CLOCK,
				  i % 2 ? "--budget=30M/s" : "--budget=1k/s", service.option);

		await(tracer_of(service.pid));

		pid_t tracer = (pid_t)proc_status_number(tracer_of(service.pid), "Tgid");

		usleep(i * 7919 % 50000);
		kill(pid, SIGKILL);
		assert_int_equal(collect(pid).status, 128 + SIGKILL);
		assert_int_equal(waitpid(tracer, NULL, 0), tracer);
		service_check(&service);
	}
	service_end(&service);
	assert_int_not_equal(access(RESULT, F_OK), 0);
}

TEST(a_process_that_job_control_has_stopped_stays_stopped)
{
	require_perf();

	struct service service = service_start(PLAIN, "plain");

	kill(service.pid, SIGSTOP);
	assert_int_equal(waitpid(service.pid, NULL, WUNTRACED), service.pid);
	succeeds(bbprof_beside(REGULATE, NO_BUDGET, "--time-limit=20ms", service.option));
	await(proc_stat(service.pid).state == 'T');
	kill(service.pid, SIGCONT);
	service_end(&service);
}

/* Makes @folder look like a control group of version 1 with the thread @tid, or with none. */
static void mock_group(const char *folder, pid_t tid)
{
	const char *text = tid ? formatted("%d\n", tid) : "";

	mkdir(folder, 0700);
	write_text(formatted("%s/cgroup.procs", folder), text);
	write_text("tasks", text);
	assert_int_equal(rename("tasks", formatted("%s/tasks", folder)), 0);
}

TEST(a_group_is_followed_as_processes_join_and_leave_it)
{
	require_perf();

	pid_t first = start_shell("while :; do :; done"), late = start_shell("while :; do :; done");

	mock_group("web.service", first);

	pid_t pid = start(PLAIN, REGULATE, NO_BUDGET, "--cgroup=web.service");

	await(is_held(first));
	assert_false(tracer_of(late));
	mock_group("web.service", 0);
	await(!tracer_of(first) && proc_stat(first).state == 'R');
	end_process(first);
	mock_group("web.service/below", late);
	await(is_held(late));
	assert_true(file_remove_tree("web.service"));
	assert_contains(succeeds(collect(pid)).out, "Regulation of web.service");
	assert_contains(text_at(load(RESULT), "cgroup"), "/web.service");
	assert_false(tracer_of(late));
	end_process(late);
	assert_contains(succeeds(bbprof("show", RESULT)).out, "control group");
}

static void check_name(const char *name, const char *folder)
{
	AUTO_FREE char *found = NULL;

	assert_ok(cgroup_find(name, &found));
	assert_string_equal(found, folder);
}

/* Returns the line of /proc/self/cgroup for the hierarchy in which systemd would keep its units. */
static char *own_group_line(void)
{
	char *text = scoped(file_read("/proc/self/cgroup"));
	char *unified = NULL, *named = NULL;

	for (char *line; (line = strsep(&text, "\n"));) {
		unified = strncmp(line, "0::", strlen("0::")) ? unified : line;
		named = strstr(line, ":name=systemd:") ? line : named;
	}
	return unified ?: named ?: "";
}

TEST(a_real_group_is_found_by_each_of_its_names)
{
	require_root();
	require_perf();

	AUTO_FREE char *parent = NULL;
	char *name = formatted("bbprof-test-%d", getpid());

	error_free(cgroup_find(own_group_line(), &parent));

	char *folder = formatted("%s/%s", parent ?: "", name);

	require(parent && !mkdir(folder, 0755), "root", "the right to create a control group");

	char *line = formatted("%s/%s", own_group_line(), name), *path = strchr(line, '/');

	check_name(folder, folder);
	check_name(line, folder);
	check_name(path, folder);
	check_name(path + strspn(path, "/"), folder);
	check_name(formatted("ControlGroup=%s", path), folder);

	pid_t shell = start_shell("while :; do :; done");
	pid_t pid = start(PLAIN, REGULATE, NO_BUDGET, "--cgroup", line);
	AUTO_CLOSE int procs = open(formatted("%s/cgroup.procs", folder), O_WRONLY | O_CLOEXEC);

	await_text(pid, ".err", "until it is removed");
	assert_true(dprintf(procs, "%d\n", shell) > 0);
	await(is_held(shell));
	end_process(shell);
	await(!rmdir(folder));
	succeeds(finish(pid));
}

static void join_mock_group(void)
{
	mock_group("own/below", getpid());
}

TEST(what_cannot_be_regulated_is_refused)
{
	static const char *const conflicts[][2] = {
		{ "--cgroup=own", "with --cgroup" },
		{ "true", "with a program" },
		{ "--cpu=0", "with --cpu" },
		{ "--source=roi", "with --source roi" },
		{ "--policy=memguard", "whole cores" },
		{ "--interfere=read", "with --interfere" },
		{ "--global=1G/s", "with --global" },
		{ "--experiment=slowdown", "with --experiment" },
		{ "--budget=1k/s,2k/s", "list of budgets" },
		{ "--then=kill", "runs on" },
	};
	/* No process has this id, which is above PID_MAX_LIMIT. */
	const char *nobody = "--pid=5000000";

	for (size_t i = 0; i < ARRAY_SIZE(conflicts); i++)
		fails_with(bbprof(REGULATE, NO_BUDGET, nobody, conflicts[i][0]), 2,
			   conflicts[i][1]);
	fails_with(bbprof(REGULATE, NO_BUDGET, nobody), 2, "there is no process");
	fails_with(bbprof(REGULATE, NO_BUDGET, "--cgroup=bbprof-none"), 2, "no control group");
	fails_with(bbprof(REGULATE, NO_BUDGET, "--cgroup=ControlGroup="), 2, "not running");
	mock_group("top", 0);
	write_text("top/release_agent", "");
	fails_with(bbprof(REGULATE, NO_BUDGET, "--cgroup=top"), 2, "root control group");
	mock_group("own", 0);
	fails_with(run_with(PREPARED(join_mock_group), REGULATE, NO_BUDGET, "--cgroup=own"), 2,
		   "bbprof itself");
}

#include "harness.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "arch/flush_check.h"
#include "util/clock.h"

#define TIMEOUT_S 600

char *built(const char *path)
{
	char *folder = scoped(realpath("/proc/self/exe", NULL));

	/* This program is tests/KIND/NAME under the build folder. */
	for (int level = 0; level < 3; level++)
		*strrchr(folder, '/') = '\0';
	return formatted("%s/%s", folder, path);
}

char *target(const char *name)
{
	return built(formatted("tests/targets/%s", name));
}

char *copy_here(const char *path, const char *name)
{
	size_t bytes;
	const char *data = read_file(path, &bytes);

	write_file(name, data, bytes);
	return formatted("./%s", name);
}

void become_nobody(void)
{
	if (!geteuid() && (setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY)))
		_exit(99);
}

static void use_cores(int count)
{
	cpu_set_t set;

	sched_getaffinity(0, sizeof(set), &set);
	for (int cpu = CPU_SETSIZE - 1; CPU_COUNT(&set) > count; cpu--)
		CPU_CLR(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
}

void use_one_core(void)
{
	use_cores(1);
}

void use_two_cores(void)
{
	use_cores(2);
}

static void redirect(int fd, const char *path, int flags)
{
	if (dup2(open(path, flags | O_CLOEXEC, 0666), fd) < 0)
		_exit(99);
}

/*
 * Resets all signals, since the parent may ignore or block some, as nohup and background jobs do.
 */
static void reset_signals(void)
{
	sigset_t none;

	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

pid_t start_words(struct launch launch, const char *const *words)
{
	VEC(const char *) argv AUTO_VEC = { 0 };

	vec_push(&argv, launch.program ?: built("bbprof"));
	for (; *words; words++)
		vec_push(&argv, *words);
	vec_push(&argv, NULL);

	/* Adopt any process that bbprof leaves behind, so that finish() notices it. */
	prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);

	pid_t pid = fork();

	if (pid)
		return pid;
	redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
	redirect(STDOUT_FILENO, ".out", O_WRONLY | O_CREAT | O_TRUNC);
	redirect(STDERR_FILENO, ".err", O_WRONLY | O_CREAT | O_TRUNC);
	reset_signals();
	if (launch.prepare)
		launch.prepare();
	alarm(TIMEOUT_S);
	execv(argv.at[0], (char *const *)argv.at);
	_exit(98);
}

void await_text(pid_t pid, const char *path, const char *part)
{
	for (;; usleep(1000)) {
		siginfo_t info = { 0 };

		assert_int_equal(waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT), 0);

		AUTO_FREE char *text = file_read("%s", path);

		if (text && strstr(text, part))
			return;
		if (info.si_pid)
			fail_msg("it ended with no \"%s\" in %s:\n%s", part, path,
				 read_file(".err", NULL));
	}
}

struct finished collect(pid_t pid)
{
	int status = 0;

	assert_int_equal(waitpid(pid, &status, 0), pid);
	return (struct finished){ pid,
				  WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
				  read_file(".out", NULL), read_file(".err", NULL) };
}

struct finished finish(pid_t pid)
{
	struct finished run = collect(pid);

	for (uint64_t end_ns = clock_now_ns() + 20 * NS_PER_S;
	     waitpid(-1, NULL, WNOHANG | __WALL) >= 0; usleep(1000)) {
		if (clock_now_ns() > end_ns)
			fail_msg("%s", "a process outlived bbprof");
	}
	run.out = read_file(".out", NULL);
	run.err = read_file(".err", NULL);
	return run;
}

struct finished succeeds(struct finished run)
{
	if (run.status)
		fail_msg("exit status %d:\n%s", run.status, run.err);
	return run;
}

void fails_with(struct finished run, int status, const char *part)
{
	const char *cause = NULL;

	if (run.status != status)
		fail_msg("exit status %d, not %d:\n%s", run.status, status, run.err);
	for (const char *at = run.err; (at = strstr(at, "bbprof: ")); at++) {
		if (at == run.err || at[-1] == '\n')
			cause = at;
	}
	assert_contains(cause, part);

	const char *hint = strchrnul(cause ?: "", '\n');

	assert_memory_equal(hint, "\nhint: ", 7);
	assert_string_equal(strchrnul(hint + 1, '\n'), "\n");
}

json_t *load(const char *path)
{
	static json_t *loaded;
	json_error_t error;

	json_decref(loaded);
	loaded = json_load_file(path, JSON_REJECT_DUPLICATES, &error);
	if (!loaded)
		fail_msg("%s: %s", path, error.text);
	return loaded;
}

const char *text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "(none)";
}

double number_at(const json_t *object, const char *key)
{
	if (!json_is_number(json_object_get(object, key)))
		fail_msg("\"%s\" is no number", key);
	return json_number_value(json_object_get(object, key));
}

bool has_warning(const json_t *result, const char *code)
{
	json_t *warning;
	size_t i;

	json_array_foreach(json_object_get(result, "warnings"), i, warning) {
		if (strcmp(text_at(warning, "code"), code) == 0)
			return true;
	}
	return false;
}

json_t *page_of(const json_t *profile, const char *object, int pages)
{
	json_t *page;
	size_t i;

	json_array_foreach(json_object_get(profile, "pages"), i, page) {
		if (strcmp(text_at(page, "object"), object) == 0 &&
		    number_at(page, "object_offset_bytes") == (double)pages * getpagesize())
			return page;
	}
	return NULL;
}

void require_root(void)
{
	require(!geteuid(), "root", "only root can set up this test");
}

void require_gnuplot(void)
{
	require(scoped(file_find_program("gnuplot")), "gnuplot", "gnuplot is not installed");
}

void require_perf(void)
{
	struct perf_event_attr attributes = { .type = PERF_TYPE_SOFTWARE,
					      .size = sizeof(attributes),
					      .exclude_kernel = 1 };
	AUTO_CLOSE int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);

	require(fd >= 0 || errno != EACCES || !geteuid(), "root",
		"only root may open perf events here");
	require(fd >= 0, "perf", "perf events cannot be opened here");
}

void simulate_cache(void)
{
	require(!cache_is_emulated(), "timing", "an emulator's delays exceed the simulated ones");
	setenv("SIMULATE_CACHE", "1", 1);
}

void check_views(const char *path, const char *words)
{
	assert_contains(succeeds(bbprof("show", path)).out, words);
	assert_string_equal(succeeds(bbprof("show", path, "--format=json")).out,
			    read_file(path, NULL));
	assert_contains(succeeds(bbprof("show", path, "--format=csv")).out, ",");
	succeeds(bbprof("plot", path, "-o", "plot.svg"));
	assert_contains(read_file("plot.svg", NULL), "</svg>");
	succeeds(bbprof("report", path, "-o", "page.html"));
	assert_contains(read_file("page.html", NULL), words);
}

/* The target computes what it would have computed, with what it would have had. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/capability.h>
#include <sys/stat.h>

#include "harness.h"

#define INPUT_BYTES 100000
#define STRING(value) #value
#define TEXT_OF(macro) STRING(macro)

static void assert_restart(const char *mode, const char *restart, const char *reason)
{
	struct finished run =
		succeeds(bbprof("profile", QUICK, "--show-output", "--format=csv",
				"--regions=stack", target("effects"), "work", "--", mode));

	assert_string_equal(text_at(load(PROFILE), "restart"), restart);
	assert_contains(run.err, reason);
	assert_string_equal(read_file("effects.out", NULL), "begin work end");
	assert_memory_equal(run.out, "begin work endregion,", 21);
}

TEST(falls_back_to_exec_and_says_why)
{
	assert_restart("pipe", "exec", "a pipe");
	assert_restart("shared", "exec", "shared memory");
	assert_restart("wipeonfork", "exec", "does not copy");
	assert_restart("dontfork", "exec", "does not copy");
	assert_restart("pid", "exec", "getpid");
	assert_restart("thread", "exec", "other threads");
	assert_restart("timer", "exec", "timer");
	assert_restart("posix-timer", "exec", "timer");
}

TEST(harmless_system_calls_and_files_keep_the_snapshot)
{
	assert_restart("deleted-timer", "snapshot", "");
	assert_restart("new-calls", "snapshot", "");
	assert_restart("write", "snapshot", "");
	assert_restart("read", "snapshot", "");
	assert_restart("print", "snapshot", "");
	assert_restart("lookup", "snapshot", "");
}

TEST(a_forced_snapshot_that_fails_changes_nothing)
{
	fails_with(bbprof("profile", "--restart=snapshot", target("effects"), "work", "--", "pid"),
		   1, "leave --restart out");
	assert_int_not_equal(access("effects.out", F_OK), 0);
}

TEST(a_program_that_refuses_to_overwrite_its_output_is_measured)
{
	succeeds(bbprof("profile", QUICK, "--regions=stack", target("effects"), "work", "--",
			"no-overwrite", "thread"));
	assert_string_equal(read_file("effects.out", NULL), "begin work end");
}

TEST(restart_exec_lets_effects_repeat)
{
	fails_with(bbprof("profile", "--restart=exec", target("effects"), "work", "--",
			  "no-overwrite", "write"),
		   1, "when it was started again");
}

TEST(the_children_of_discarded_runs_are_killed)
{
	succeeds(bbprof("profile", QUICK, "--restart=exec", target("effects"), "work", "--",
			"daemon"));
}

TEST(piped_input_that_the_target_ignores_is_left_for_the_next_command)
{
	const char *script =
		"echo left | { \"$0\" profile -n1 --no-plot \"$1\" work >/dev/null; cat; }";

	assert_string_equal(succeeds(run_with((struct launch){ .program = "/bin/sh" }, "-c", script,
					      built("bbprof"), target("chase")))
				    .out,
			    "left\n");
}

TEST(piped_input_that_the_target_has_partly_read_goes_on_where_it_stopped)
{
	const char *script = "seq 100000 | { \"$0\" profile -n1 --no-plot --regions=text "
			     "\"$1\" work -- $2 >/dev/null; wc -c; }";

	for (int bytes = 4; bytes < 500000; bytes *= 50)
		assert_string_equal(
			succeeds(run_with((struct launch){ .program = "/bin/sh" }, "-c", script,
					  built("bbprof"), target("take"), formatted("%d", bytes)))
				.out,
			formatted("%d\n", 588895 - bytes));
}

TEST(a_child_that_outlives_the_target_gets_all_piped_input)
{
	const char *script =
		"mkfifo done; seq 100000 | { \"$0\" profile -n1 --no-plot --regions=stack "
		"\"$1\" work -- orphan >/dev/null; touch go; cat done; }";

	assert_string_equal(succeeds(run_with((struct launch){ .program = "/bin/sh" }, "-c", script,
					      built("bbprof"), target("lasting")))
				    .out,
			    "588895");
}

TEST(output_is_discarded_by_default)
{
	struct finished run = succeeds(bbprof("profile", QUICK, "--format=json", target("effects"),
					      "work", "--", "print"));

	assert_string_equal(run.out, read_file(PROFILE, NULL));
}

TEST(the_target_gets_its_own_signals)
{
	assert_contains(
		succeeds(bbprof("profile", QUICK, "--show-output", target("signals"), "work")).out,
		"all signals arrived");
}

static void write_alphabet(int fd)
{
	static char text[INPUT_BYTES];

	for (size_t i = 0; i < sizeof(text); i++)
		text[i] = (char)('a' + i % 26);
	if (!file_write_all(fd, text, sizeof(text)))
		_exit(99);
}

static void input_from_file(void)
{
	int fd = open("input", O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	/* Someone has read the first line already. */
	dprintf(fd, "skip\n");
	write_alphabet(fd);
	lseek(fd, 5, SEEK_SET);
	dup2(fd, STDIN_FILENO);
}

static void input_from_pipe(void)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) || fcntl(ends[1], F_SETPIPE_SZ, 2 * INPUT_BYTES) < 0)
		_exit(99);
	write_alphabet(ends[1]);
	dup2(ends[0], STDIN_FILENO);
}

static void input_that_never_ends(void)
{
	int ends[2];

	if (pipe(ends))
		_exit(99);
	dup2(ends[0], STDIN_FILENO);
}

TEST(every_run_gets_the_same_input)
{
	for (int i = 0; i < 4; i++)
		succeeds(run_with(PREPARED(i % 2 ? input_from_pipe : input_from_file), "profile",
				  QUICK, "--regions=text", target("input"), "work", "--",
				  i / 2 ? "inside" : "before", TEXT_OF(INPUT_BYTES)));
	assert_string_equal(text_at(load(PROFILE), "restart"), "exec");
	succeeds(run_with(PREPARED(input_that_never_ends), "profile", QUICK, target("chase"),
			  "work"));
}

static void set_up_a_user(void)
{
	sigset_t blocked;

	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR2);
	sigprocmask(SIG_BLOCK, &blocked, NULL);
	signal(SIGHUP, SIG_IGN);
	setenv("TMPDIR", "/somewhere", 1);
	/* The leak checker has to trace the process, which a change of user forbids. */
	setenv("ASAN_OPTIONS", "detect_leaks=0", 1);
	become_nobody();
}

/* Returns what the witness said of its scheduling. */
static const char *assert_same_privileges(const char *program, void (*prepare)(void))
{
	char *witness = copy_here(target("witness"), "witness");
	struct finished direct = succeeds(run_with(((struct launch){ witness, prepare }), "-"));
	struct finished traced = succeeds(run_with(((struct launch){ program, prepare }), "profile",
						   QUICK, "--show-output", witness, "work"));

	assert_contains(direct.out, "CapEff");
	assert_contains(traced.out, direct.out);
	return traced.err;
}

TEST(an_ordinary_user_can_profile)
{
	assert_contains(assert_same_privileges(copy_here(built("bbprof"), "bbprof"), set_up_a_user),
			"on 1 core");
}

static bool fifo_is_allowed(void)
{
	bool allowed = !sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 2 });

	sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
	return allowed;
}

TEST(root_keeps_its_privileges_and_gets_real_time)
{
	require_root();
	assert_contains(assert_same_privileges(NULL, NULL),
			fifo_is_allowed() ? "fifo" : "ordinary");
}

TEST(file_capabilities_never_reach_the_target)
{
	require_root();
#ifdef __SANITIZE_ADDRESS__
	require(false, "sanitizer",
		"the leak checker cannot trace a program that has capabilities");
#endif
	char *program = copy_here(built("bbprof"), "bbprof");
	cap_t caps = cap_from_text("cap_sys_nice,cap_sys_admin=p");

	assert_int_equal(cap_set_file(program, caps), 0);
	cap_free(caps);
	assert_contains(assert_same_privileges(program, set_up_a_user),
			fifo_is_allowed() ? "fifo" : "ordinary");
}

TEST(a_program_that_would_lose_privileges_is_refused)
{
	require_root();

	struct launch user = { copy_here(built("bbprof"), "bbprof"), set_up_a_user };
	char *witness = copy_here(target("witness"), "witness");

	assert_int_equal(chown(witness, NOBODY - 1, NOBODY), 0);
	assert_int_equal(chmod(witness, 04755), 0);
	fails_with(run_with(user, "profile", witness, "work"), 3, "set-user-ID");
}

TEST(the_target_runs_on_the_chosen_core)
{
	const char *cpu = formatted("%d", sched_getcpu());

	assert_contains(succeeds(bbprof("profile", QUICK, "--show-output", "--cpu", cpu,
					target("witness"), "work"))
				.err,
			formatted("on 1 core, number %s,", cpu));
}

/* A process that is used again starts every call as a new one would. See targets/again.c. */
#include "harness.h"
#include "trial/session.h"
#include "util/clock.h"

#define TRIALS 12

struct witness {
	pid_t last;
	int processes, right_results;
};

static struct error *look_at_return(void *context, struct trial *trial)
{
	struct witness *witness = context;
	struct regs regs;

	TRY(tracee_get_regs(trial->run.tid, &regs));
	witness->right_results += arch_syscall_result(&regs) == 42;
	witness->processes += trial->run.tid != witness->last;
	witness->last = trial->run.tid;
	return NULL;
}

static int count_processes(char *mode)
{
	struct startup_env startup = { .environment = environ };
	struct target_spec spec = { target("again"),
				    "work",
				    (char *[]){ mode, NULL },
				    .call = 1,
				    .cpu = CPU_ANY,
				    .helper_cpu = CPU_ANY,
				    .timeout_ns = 60 * NS_PER_S,
				    .startup = &startup };
	struct witness witness = { 0 };
	struct trial_policy policy = { &witness, .check = look_at_return,
				       .allows_rewinding = true };
	struct session session = { 0 };

	signals_install(&startup.signals);
	assert_ok(session_init(&session, &spec));
	assert_ok(session_start(&session));
	for (int i = 0; i < TRIALS; i++)
		assert_ok(session_trial(&session, &policy, &(struct timing){ 0 }));
	session_deinit(&session);
	signals_restore(&startup.signals);
	assert_int_equal(witness.right_results, TRIALS);
	return witness.processes;
}

/* The kernel may cause a page fault at any time, and then the next trial gets a new process. */
TEST(memory_registers_and_mappings_are_put_back)
{
	assert_in_range(count_processes("plain"), 1, 3);
	assert_in_range(count_processes("heap"), 1, 3);
	assert_in_range(count_processes("map"), 1, 3);
}

TEST(what_cannot_be_undone_ends_the_process)
{
	assert_int_equal(count_processes("syscall"), TRIALS);
	assert_in_range(count_processes("stray"), TRIALS / 2, TRIALS);
}

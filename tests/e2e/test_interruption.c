/* A ptrace stop does not change what the program's system calls return. */
#include "harness.h"

TEST(ignored_signals_do_not_disturb_a_traced_run)
{
	succeeds(run_with((struct launch){ .program = target("interrupted") }, "signals"));
	succeeds(bbprof("profile", "--list-calls", target("interrupted"), "work"));
}

TEST(throttling_does_not_disturb_system_calls)
{
	require_perf();
	for (int i = 0; i < 2; i++)
		succeeds(bbprof("regulate", "--no-plot", "--source=event:task-clock", "--no-proof",
				"--budget=300M/s", target("interrupted"), "--",
				i ? "signals" : "quiet"));
}

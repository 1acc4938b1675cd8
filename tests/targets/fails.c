/* fails HOW WHEN: crashes, exits, hangs or execs, before, inside or after work(). */
#include <signal.h>
#include <sys/resource.h>

#include "target.h"

static void fail_at(char **argv, const char *now)
{
	if (!is(argv[2], now))
		return;
	fputs("last words\n", stderr);
	if (is(argv[1], "crash"))
		*(volatile int *)(uintptr_t)strlen(now) = 0;
	if (is(argv[1], "exec"))
		execl(argv[0], argv[0], "none", "never", NULL);
	while (is(argv[1], "hang"))
		spin(1000);
	exit(is(argv[1], "exit") ? 7 : 0);
}

MEASURED static void work(char **argv)
{
	spin(50000);
	fail_at(argv, "inside");
}

int main(int argc, char **argv)
{
	CHECK(argc == 3);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	fail_at(argv, "before");
	work(argv);
	fail_at(argv, "after");
	return 0;
}

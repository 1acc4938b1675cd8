/* Prints what the process was given: privileges, scheduling, signals, descriptors, a variable. */
#include <fcntl.h>
#include <sched.h>

#include "target.h"

MEASURED static void work(void)
{
	spin(50000);
}

int main(void)
{
	FILE *status = fopen("/proc/self/status", "r");
	char line[256];
	cpu_set_t cpus;

	/* From the call on, the real run is scheduled as a plain one. */
	sched_getaffinity(0, sizeof(cpus), &cpus);
	fprintf(stderr, "on %d core, number %d, %s\n", CPU_COUNT(&cpus), sched_getcpu(),
		sched_getscheduler(0) == SCHED_FIFO ? "fifo" : "ordinary");
	work();
	while (status && fgets(line, sizeof(line), status)) {
		if (!strncmp(line, "Cap", 3) || !strncmp(line, "Uid", 3) ||
		    !strncmp(line, "NoNewPrivs", 10) || !strncmp(line, "SigBlk", 6) ||
		    !strncmp(line, "SigIgn", 6))
			fputs(line, stdout);
	}
	for (int fd = 0; fd < 64; fd++) {
		if (fcntl(fd, F_GETFD) >= 0)
			printf("fd %d\n", fd);
	}
	printf("TMPDIR %s\n", getenv("TMPDIR") ?: "unset");
	return 0;
}

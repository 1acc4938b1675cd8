#include "subject.h"

#include <errno.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "witness.h"

struct order {
	long (*function)(void *);
	void *argument;
};

static int witness;

static long be_ready(void *unused)
{
	return unused != NULL;
}

struct subject subject_start(bool traced)
{
	int pair[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair), 0);

	pid_t pid = fork();

	if (!pid) {
		struct order order;
		sigset_t all;
		cpu_set_t one;

		/* Close the test's other descriptors, above all those of the device. */
		dup2(pair[1], STDIN_FILENO);
		closefrom(3);
		sigfillset(&all);
		sigprocmask(SIG_BLOCK, &all, NULL);
		CPU_ZERO(&one);
		CPU_SET(1, &one);
		sched_setaffinity(0, sizeof(one), &one);
		witness = witness_open();
		while (read(STDIN_FILENO, &order, sizeof(order)) == sizeof(order)) {
			long result = order.function(order.argument);

			file_write_all(STDIN_FILENO, &result, sizeof(result));
		}
		_exit(0);
	}
	close(pair[1]);
	if (traced)
		assert_int_equal(ptrace(PTRACE_SEIZE, pid, NULL, PTRACE_O_EXITKILL), 0);

	struct subject subject = { pid, pair[0] };

	subject_call(subject, be_ready, NULL);
	return subject;
}

void subject_end(struct subject subject)
{
	kill(subject.pid, SIGKILL);
	assert_int_equal(waitpid(subject.pid, NULL, 0), subject.pid);
	close(subject.channel);
}

long subject_call(struct subject subject, long (*function)(void *), void *argument)
{
	struct order order = { function, argument };
	long result = 0;

	assert_true(file_write_all(subject.channel, &order, sizeof(order)));
	assert_int_equal(read(subject.channel, &result, sizeof(result)), sizeof(result));
	return result;
}

static long ask_witness(void *address)
{
	static char answer[16384];
	bool has;

	witness_ask(witness, WITNESS_OWN_PAGES, answer, sizeof(answer));

	long count = (long)witness_count(answer, (uintptr_t)address, &has);

	witness_ask(witness, WITNESS_LOG, answer, sizeof(answer));
	return 2 * count + has;
}

size_t subject_uncached(struct subject subject, const void *address, bool *has)
{
	long answer = subject_call(subject, ask_witness, (void *)address);

	if (has)
		*has = answer % 2;
	return answer / 2;
}

int open_device(void)
{
	int device = open("/dev/" KPROFILER_NAME, O_RDWR | O_CLOEXEC);

	assert_true(device >= 0);
	return device;
}

struct kprofiler_range range_at(const void *address, size_t pages)
{
	struct kprofiler_range range = { .start = (uintptr_t)address & -PAGE,
					 .bytes = pages * PAGE };

	for (char *rest = read_file("/proc/self/maps", NULL), *line;
	     (line = strsep(&rest, "\n"));) {
		uint64_t start = strtoull(line, &line, 16);

		if (*line != '-' || range.start < start ||
		    range.start >= strtoull(line + 1, &line, 16))
			continue;
		range.mapping = (line[1] == 'r' ? KPROFILER_MAP_READ : 0) |
				(line[2] == 'w' ? KPROFILER_MAP_WRITE : 0) |
				(line[3] == 'x' ? KPROFILER_MAP_EXEC : 0);
		if (strchr(line, '/')) {
			range.mapping |= KPROFILER_MAP_FILE;
			range.file_offset = strtoull(line + 6, NULL, 16) + range.start - start;
		}
	}
	return range;
}

struct kprofiler_request request_for(pid_t pid, const struct kprofiler_range *ranges, size_t count)
{
	return (struct kprofiler_request){ KPROFILER_VERSION, pid, (uintptr_t)ranges,
					   .count = count };
}

int send_request(int device, unsigned long call, struct kprofiler_request *request)
{
	return ioctl(device, call, request) ? errno : 0;
}

int uncache(int device, pid_t pid, const struct kprofiler_range *ranges, size_t count)
{
	struct kprofiler_request request = request_for(pid, ranges, count);

	return send_request(device, KPROFILER_IOC_UNCACHE, &request);
}

static long vmstat(const char *text, const char *key)
{
	assert_contains(text, key);
	return strtol(strstr(text, key) + strlen(key), NULL, 10);
}

long pinned_pages(void)
{
	/* Fold in the per-CPU counts, which the kernel otherwise does only periodically. */
	write_text("/proc/sys/vm/stat_refresh", "1");

	const char *text = read_file("/proc/vmstat", NULL);

	return vmstat(text, "nr_foll_pin_acquired") - vmstat(text, "nr_foll_pin_released");
}

void assert_nothing_held(void)
{
	AUTO_CLOSE int device = open_device();
	struct kprofiler_info info;

	assert_int_equal(ioctl(device, KPROFILER_IOC_INFO, &info), 0);
	assert_int_equal(info.held_pages, 0);
	assert_int_equal(pinned_pages(), 0);
}

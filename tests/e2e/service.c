#include "service.h"

#include <dirent.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>

#include "memmap/maps.h"
#include "util/clock.h"
#include "util/proc.h"

#define TIMEOUT_NS (60 * NS_PER_S)

/* Lists the mappings, and a hash of each one's code. The block that the service moves is left out.
 */
static void describe_memory(FILE *text, pid_t pid)
{
	CLEANUP(maps_deinit) struct maps maps;

	assert_ok(maps_read(&maps, pid, MAPS_BRIEF));
	vec_each(vma, &maps.vmas) {
		size_t bytes = vma->range.end - vma->range.start;
		AUTO_FREE unsigned char *code = vma->prot & PROT_EXEC ? xcalloc(1, bytes) : NULL;
		uint64_t hash = 0;

		if (code && proc_read_memory(pid, vma->range.start, code, bytes)) {
			for (size_t i = 0; i < bytes; i++)
				hash = hash * 31 + code[i];
		}
		/* The mappings of bbprof's payload lie far below those of the loader. */
		if (code || vma->path[0] || vma->range.start < 1ULL << 38)
			fprintf(text, "%lx %lx %d %s %lx\n", vma->range.start, vma->range.end,
				vma->prot, vma->path, hash);
	}
}

static char *describe(pid_t pid)
{
	thread_list threads AUTO_VEC = proc_threads(pid);
	DIR *descriptors = opendir(formatted("/proc/%d/fd", pid));
	char *state;
	size_t bytes;
	FILE *text = xmemstream(&state, &bytes);

	describe_memory(text, pid);
	for (struct dirent *entry; descriptors && (entry = readdir(descriptors));) {
		char path[100] = "";

		/* The service itself may be reading a file in /proc. */
		if (readlinkat(dirfd(descriptors), entry->d_name, path, sizeof(path) - 1) > 0 &&
		    strncmp(path, "/proc/", strlen("/proc/")) != 0)
			fprintf(text, "fd %s %s\n", entry->d_name, path);
	}
	if (descriptors)
		closedir(descriptors);
	fprintf(text, "caught %lx\n", proc_status_mask(pid, "SigCgt"));
	vec_each(tid, &threads) {
		cpu_set_t cpus;

		sched_getaffinity(*tid, sizeof(cpus), &cpus);
		/* A handler blocks its own signal while it runs. */
		fprintf(text, "thread %d: mask %lx, policy %d, %d cores, tracer %ld\n", *tid,
			proc_status_mask(*tid, "SigBlk") & ~(1UL << (SIGALRM - 1)),
			sched_getscheduler(*tid), CPU_COUNT(&cpus),
			proc_status_number(*tid, "TracerPid"));
	}
	fclose(text);
	return scoped(state);
}

static void await_calls(const struct service *service)
{
	uint64_t first = *(uint64_t *)read_file("calls", NULL),
		 end_ns = clock_now_ns() + TIMEOUT_NS;

	/* The threads each make some of these, and with them check their masks. */
	for (; *(uint64_t *)read_file("calls", NULL) < first + 20; usleep(1000)) {
		if (clock_now_ns() > end_ns || proc_stat(service->pid).state == 'Z')
			fail_msg("the service has stopped working:\n%s",
				 read_file("service.err", NULL));
	}
}

struct service service_start(struct launch launch, const char *mode)
{
	launch.program = launch.program ?: target("service");
	unlink(".out");

	struct service service = { .pid = start(launch, mode) };

	await_text(service.pid, ".out", "ready");
	assert_int_equal(rename(".out", "service.out"), 0);
	assert_int_equal(rename(".err", "service.err"), 0);
	await_calls(&service);
	service.option = formatted("--pid=%d", service.pid);
	service_note_state(&service);
	return service;
}

void service_note_state(struct service *service)
{
	service->state = describe(service->pid);
}

void service_check(const struct service *service)
{
	await_calls(service);
	assert_string_equal(describe(service->pid), service->state);
}

void service_end(const struct service *service)
{
	service_check(service);
	kill(service->pid, SIGTERM);
	if (finish(service->pid).status)
		fail_msg("the service has failed:\n%s", read_file("service.err", NULL));
}

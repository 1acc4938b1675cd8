#include "ptrace/attach.h"

#include <errno.h>
#include <fcntl.h>

#include "ptrace/syscall_restart.h"
#include "util/file.h"
#include "util/proc.h"

#define FIND_HINT "\"pidof NAME\" and \"systemctl show -p MainPID UNIT\" print a process's id"

/* Returns the error for a process that ptrace(2)'s access check keeps from us. */
static struct error *explain_refusal(pid_t pid)
{
	long scope = file_read_number(0, "/proc/sys/kernel/yama/ptrace_scope");
	long owner = proc_status_number(pid, "Uid");

	if (scope >= 3)
		return error_new(
			STATUS_MACHINE,
			"boot with a lower kernel.yama.ptrace_scope, since 3 cannot be undone",
			"Yama forbids tracing any process, and so process %d", pid);
	if (!geteuid())
		return error_new(STATUS_MACHINE,
				 "bbprof needs CAP_SYS_PTRACE: run it on the host, or start its "
				 "container with --cap-add SYS_PTRACE",
				 "even root may not trace process %d here", pid);
	if (owner != (long)geteuid())
		return error_new(STATUS_MACHINE,
				 "run bbprof with sudo, which gives it CAP_SYS_PTRACE",
				 "process %d belongs to another user", pid);
	if (scope)
		return error_new(
			STATUS_MACHINE,
			"run bbprof with sudo, or allow it with \"sudo sysctl "
			"kernel.yama.ptrace_scope=0\"",
			"Yama forbids attaching to process %d, since bbprof has not started it",
			pid);
	return error_new(
		STATUS_MACHINE, "run bbprof with sudo, which gives it CAP_SYS_PTRACE",
		"process %d has changed its user, holds capabilities, or forbids debuggers", pid);
}

struct error *attach_check(pid_t pid)
{
	long group = proc_status_number(pid, "Tgid"), tracer = proc_status_number(pid, "TracerPid");
	AUTO_FREE char *memory = xasprintf("/proc/%d/mem", pid);

	if (!group)
		return error_new(STATUS_USAGE, FIND_HINT, "there is no process %d", pid);
	if (group != pid)
		return error_hint(
			error_new(STATUS_USAGE, NULL, "%d is a thread of process %ld", pid, group),
			"give -p %ld, which covers all of its threads", group);
	if (pid == getpid())
		return error_new(STATUS_USAGE, FIND_HINT, "process %d is bbprof itself", pid);
	if (!proc_status_number(pid, "VmSize"))
		return error_new(STATUS_USAGE, FIND_HINT,
				 "process %d is a kernel thread, or its main thread has ended",
				 pid);

	/* Opening the memory takes the same permission as attaching. */
	AUTO_CLOSE int fd = open(memory, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return errno == EACCES || errno == EPERM ?
			       explain_refusal(pid) :
			       error_system("cannot open the memory of process %d", pid);
	if (tracer)
		return error_new(STATUS_FAILED, "end that debugger, strace or bbprof first",
				 "process %d is being traced by process %ld", pid, tracer);
	return NULL;
}

/* Attaches to thread @tid, unless it has ended. */
static struct error *attach_thread(struct tracee *tracee, pid_t tid)
{
	/* The kernel attaches us to a thread that a traced one creates. */
	if (!tracee_seize_thread(tracee, tid) && proc_status_number(tid, "TracerPid") != gettid()) {
		char state = proc_stat(tid).state;

		if (tid != tracee->pid && (!state || state == 'Z' || state == 'X'))
			return NULL;
		return attach_check(tracee->pid) ?: explain_refusal(tracee->pid);
	}
	tracee_add_task(tracee, tid, false);
	syscall_restart_note_wait(tracee_task(tracee, tid));
	return NULL;
}

struct error *attach_all_threads(struct tracee *tracee)
{
	tracee->tasks.count = 0;
	/* A thread that is not yet traced may create another, so repeat until none is new. */
	for (size_t known = SIZE_MAX; known != tracee->tasks.count;) {
		thread_list threads AUTO_VEC = proc_threads(tracee->pid);

		known = tracee->tasks.count;
		vec_each(tid, &threads) {
			if (!tracee_task(tracee, *tid))
				TRY(attach_thread(tracee, *tid));
		}
	}
	tracee->threaded = tracee->tasks.count > 1;
	return tracee->tasks.count ? NULL : attach_check(tracee->pid);
}

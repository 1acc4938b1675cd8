#include "effects/sandbox.h"

#include <errno.h>
#include <linux/capability.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>

#include "effects/decisions.h"
#include "platform/sched_deadline.h"
#include "util/file.h"

/* The red zone: leaf functions keep data this far below the stack pointer. */
#define RED_ZONE_BYTES 128
/* This flag of clone3() implies CLONE_NEWNS. */
#define CLONE_EMPTY_MNTNS_FLAG (1ULL << 37)
/* With these flags, a child would escape the tracer, or see other files or ids than it does. */
#define FORBIDDEN_CLONE_FLAGS                                                                   \
	(CLONE_UNTRACED | CLONE_PARENT | CLONE_NEWNS | CLONE_EMPTY_MNTNS_FLAG | CLONE_NEWUSER | \
	 CLONE_NEWPID)

static void copy_descriptors(descriptor_list *to, const descriptor_list *from)
{
	vec_each(descriptor, from)
		vec_append(to, *descriptor);
}

struct sandbox *sandbox_new(const descriptor_list *shared)
{
	struct sandbox *sandbox = xcalloc(1, sizeof(*sandbox));

	copy_descriptors(&sandbox->shared, shared);
	return sandbox;
}

struct sandbox *sandbox_fork(const struct sandbox *parent)
{
	struct sandbox *sandbox = sandbox_new(parent ? &parent->shared : &(descriptor_list){ 0 });

	sandbox->overlay.lower = parent ? &parent->overlay : NULL;
	sandbox->filtered = parent && parent->filtered;
	sandbox->is_fork = sandbox->diverged = true;
	return sandbox;
}

void sandbox_free(struct sandbox *sandbox)
{
	if (!sandbox)
		return;
	overlay_deinit(&sandbox->overlay);
	vec_free(&sandbox->shared);
	vec_free(&sandbox->socket_pairs);
	free(sandbox->own_file);
	free(sandbox);
}

void decision_deinit(struct decision *decision)
{
	free(decision->path);
	free(decision->effect);
}

/*
 * Whether task @id belongs to the run, all of whose tasks this thread traces. It is never so in a
 * fork, which knows only the ids of its original.
 */
static bool is_own_task(const struct request *request, pid_t id)
{
	if (request->sandbox->is_fork || id <= 0)
		return false;

	AUTO_FREE char *status = file_read("/proc/%d/status", id);

	return strtol(file_field(status, "TracerPid") ?: "", NULL, 10) == gettid();
}

static struct decision decide_signal(const struct request *request, const struct syscall_rule *rule)
{
	pid_t id = (pid_t)request->call->args[0];
	bool is_group = request->call->number == SYS_kill && id <= 0 && id != -1;

	if (request->sandbox->is_fork)
		return STOP("calls %s()", rule->name);
	/*
	 * Signal 0 sends nothing. A process group is checked through its leader, whose id it has.
	 */
	if (!(int)request->call->args[rule->second] ||
	    is_own_task(request, is_group ? -id ?: getpgid(request->tid) : id))
		return ALLOW;
	return SKIP(0, "sends a signal to process %d", id);
}

static bool may_raise_priority(pid_t tid)
{
	return proc_status_mask(tid, "CapEff") & (1ULL << CAP_SYS_NICE);
}

static struct decision decide_own_task(const struct request *request,
				       const struct syscall_rule *rule)
{
	const uint64_t *args = request->call->args;
	pid_t id = (pid_t)args[rule->argument];
	/*
	 * In setpriority() and ioprio_set(), the first argument says whether the id is that of a
	 * process. IOPRIO_WHO_PROCESS is 1.
	 */
	bool of_process = !rule->argument ||
			  (int)args[0] == (rule->number == SYS_setpriority ? PRIO_PROCESS : 1);

	if (!of_process || (id && !is_own_task(request, id)))
		return STOP("calls %s() for another process", rule->name);
	/* A deadline task takes bandwidth from the whole system, and cannot be pinned to a core. */
	if (rule->number == SYS_sched_setattr &&
	    sched_deadline_is_requested(request->tid, args[1]) && may_raise_priority(request->tid))
		return SKIP(0, "reserves processor time under SCHED_DEADLINE");
	return ALLOW;
}

static struct decision decide_clone(const struct request *request, const struct syscall_rule *rule)
{
	uint64_t flags = request->call->args[0];

	if (request->sandbox->is_fork ||
	    (rule->kind == RULE_CLONE3 &&
	     !proc_read_memory(request->tid, flags, &flags, sizeof(flags))))
		return STOP("calls %s()", rule->name);
	return flags & FORBIDDEN_CLONE_FLAGS ? STOP("starts a process that bbprof cannot trace") :
					       ALLOW;
}

static bool is_harmless(const struct request *request, const struct syscall_rule *rule)
{
	const uint64_t *args = request->call->args;

	switch (rule->kind) {
	case RULE_HARMLESS:
	case RULE_MPROTECT:
		return true;
	case RULE_PROCESS:
		return !request->sandbox->is_fork;
	case RULE_CLOCK:
		/* A negative id is the CPU clock of a given task, or a device's clock. */
		return !request->sandbox->is_fork ||
		       ((int)args[0] >= 0 && (int)args[0] != CLOCK_PROCESS_CPUTIME_ID &&
			(int)args[0] != CLOCK_THREAD_CPUTIME_ID);
	case RULE_FUTEX:
		return !request->sandbox->is_fork || (int)args[1] == FUTEX_WAKE_PRIVATE;
	case RULE_MADVISE:
		/* MADV_HWPOISON + 1 is MADV_SOFT_OFFLINE. */
		return (int)args[2] != MADV_HWPOISON && (int)args[2] != MADV_HWPOISON + 1;
	default:
		return false;
	}
}

static struct decision decide(const struct request *request)
{
	const struct syscall_rule *rule = syscall_rule_find(request->call->number);

	if (!rule)
		return STOP("makes system call %ld, which bbprof does not know",
			    request->call->number);
	if (rule->kind >= RULE_LOOKUP)
		return decide_path(request, rule);
	if (rule->kind >= RULE_READ)
		return decide_descriptor(request, rule);
	if (rule->kind == RULE_SIGNAL)
		return decide_signal(request, rule);
	if (rule->kind == RULE_OWN_TASK)
		return decide_own_task(request, rule);
	if (rule->kind == RULE_CLONE || rule->kind == RULE_CLONE3)
		return decide_clone(request, rule);
	return is_harmless(request, rule) ? ALLOW : STOP("calls %s()", rule->name);
}

/* Unlike 0, a limit of 1 also keeps the kernel from piping a dump to a crash reporter. */
void sandbox_forbid_core_dump(pid_t tid)
{
	prlimit(tid, RLIMIT_CORE, &(struct rlimit){ 1, 1 }, NULL);
}

struct decision sandbox_decide(const struct request *request)
{
	struct sandbox *sandbox = request->sandbox;
	struct decision decision = decide(request);

	if (decision.action != ACTION_REDIRECT && decision.action != ACTION_SKIP)
		return decision;
	if (!sandbox->diverged)
		sandbox_forbid_core_dump(request->tid);
	sandbox->diverged = true;
	sandbox->needs_all_calls |= sandbox->filtered;
	return decision;
}

/*
 * Fails unless a ptrace request was @done. ESRCH is no failure: a killed thread makes no more
 * calls.
 */
static struct error *check_changed(bool done)
{
	return done || errno == ESRCH ?
		       NULL :
		       error_system("cannot intercept a system call of the target");
}

struct error *sandbox_change_call(const struct request *request, const struct decision *decision,
				  struct changed_call *changed)
{
	*changed = (struct changed_call){ decision->action, .result = decision->result };
	TRY(check_changed(arch_get_regs(request->tid, &changed->regs)));

	struct regs regs = changed->regs;

	if (decision->action == ACTION_REDIRECT) {
		size_t bytes = strlen(decision->path) + 1;
		remote_addr path_address = arch_sp(&regs) - RED_ZONE_BYTES - bytes;

		if (proc_write_memory(request->tid, path_address, decision->path, bytes)) {
			arch_set_syscall_argument(&regs, decision->argument, path_address);
			return check_changed(arch_set_regs(request->tid, &regs));
		}
		changed->action = ACTION_SKIP;
		changed->result = -ENOMEM;
	}
	return check_changed(arch_skip_syscall(request->tid));
}

struct error *sandbox_restore_call(pid_t tid, struct changed_call *changed, int64_t *result)
{
	if (changed->action == ACTION_ALLOW)
		return NULL;
	if (changed->action == ACTION_SKIP)
		*result = changed->result;
	changed->action = ACTION_ALLOW;
	arch_set_syscall_result(&changed->regs, *result);
	return check_changed(arch_set_regs(tid, &changed->regs));
}

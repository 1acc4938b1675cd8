#include "ptrace/sandbox_hooks.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "ptrace/remote_call.h"

/* The largest filter that is passed on the stack. A goroutine's stack has little more to spare. */
#define MAX_STACK_BYTES 256

void sandbox_make_real(struct tracee *tracee)
{
	sandbox_free(tracee->sandbox);
	tracee->sandbox = NULL;
	tracee->may_become_real = false;
	tracee->is_real = true;
}

static struct request request_of(struct tracee *tracee, const struct task *task,
				 const struct syscall *call)
{
	return (struct request){ tracee->sandbox, task->tid, call,
				 .sees_all = task->child || !tracee->sandbox->filtered };
}

struct error *sandbox_on_syscall_entry(struct tracee *tracee, struct task *task)
{
	if (!tracee->sandbox)
		return NULL;

	struct request request = request_of(tracee, task, &task->syscall);
	CLEANUP(decision_deinit) struct decision decision = sandbox_decide(&request);

	if (decision.action == ACTION_ALLOW)
		return NULL;
	if (decision.action == ACTION_REDIRECT || decision.action == ACTION_SKIP)
		return sandbox_change_call(&request, &decision, &task->changed);

	/*
	 * Once this effect has happened, only a snapshot can repeat the measured call, and a
	 * program with threads cannot have a snapshot.
	 */
	if (tracee->may_become_real && !tracee->sandbox->diverged && !tracee->threaded) {
		sandbox_make_real(tracee);
		tracee->first_effect = xstrdup(decision.effect);
		return NULL;
	}
	if (decision.action == ACTION_REOPEN)
		tracee->fd_to_reopen = decision.argument;
	return error_because(decision.action == ACTION_REOPEN ? CAUSE_SHARED_FILE : CAUSE_EFFECT,
			     error_new(STATUS_FAILED, NULL, "%s %s",
				       task->child ? "a child of the program" : "the program",
				       decision.effect));
}

struct error *sandbox_on_syscall_exit(struct tracee *tracee, struct task *task,
				      struct syscall *call)
{
	if (!tracee->sandbox)
		return NULL;

	struct request request = request_of(tracee, task, call);

	TRY(sandbox_restore_call(task->tid, &task->changed, &call->result));
	sandbox_follow(&request);
	return NULL;
}

struct error *sandbox_install_filter(struct tracee *tracee, pid_t tid,
				     const struct syscall_set *expected_calls)
{
	const char *what = "install a seccomp filter in the target";
	struct sandbox *sandbox = tracee->sandbox;
	descriptor_list all AUTO_VEC = { 0 };
	descriptor_list shared_fds AUTO_VEC = { 0 };

	if (!sandbox || sandbox->filtered)
		return NULL;
	if (sandbox->shared.count)
		TRY(descriptors_of(tid, &all));
	vec_each(open, &all) {
		if (descriptors_have(
			    &sandbox->shared,
			    &(struct stat){ .st_dev = open->device, .st_ino = open->inode }, -1))
			vec_append(&shared_fds, *open);
	}

	filter_program program AUTO_VEC =
		sandbox_filter(sandbox, &shared_fds, false, expected_calls, tracee->scratch);
	size_t bytes = program.count * sizeof(*program.at);
	const unsigned char *code = arch_syscall_then_trap;
	struct regs regs;

	TRY(tracee_get_regs(tid, &regs));

	struct payload buffer = { .data = (remote_spare_stack(&regs) - bytes) & ~15ULL };

	if (bytes > MAX_STACK_BYTES)
		TRY(remote_load(tracee, tid,
				(struct blob){ code, code + sizeof(arch_syscall_then_trap) },
				sizeof(struct sock_fprog) + bytes, &buffer));

	struct sock_fprog header = { program.count, (void *)(buffer.data + sizeof(header)) };
	struct syscall install = { SYS_seccomp, .args = { SECCOMP_SET_MODE_FILTER,
							  SECCOMP_FILTER_FLAG_TSYNC |
								  SECCOMP_FILTER_FLAG_SPEC_ALLOW,
							  buffer.data } };

	TRY(tracee_write(tracee, buffer.data, &header, sizeof(header)));
	TRY(tracee_write(tracee, buffer.data + sizeof(header), program.at, bytes));
	TRY(remote_syscall(tracee, tid,
			   &(struct syscall){ SYS_prctl, .args = { PR_SET_NO_NEW_PRIVS, 1 } },
			   what));

	struct error *error = remote_syscall(tracee, tid, &install, what);

	/* Without a filter every system call stops, which is slower and just as safe. */
	if (error && !syscall_failed(install.result))
		return error;
	error_free(error);
	sandbox->filtered = !install.result;
	return buffer.bytes ? remote_unload(tracee, tid, buffer) : NULL;
}

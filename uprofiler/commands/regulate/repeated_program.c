#include "commands/regulate/repeated_program.h"

#include "regulator/ptrace_throttle.h"
#include "util/clock.h"

static struct sock_fprog to_sock_fprog(const filter_program *filter)
{
	return (struct sock_fprog){ filter->count, filter->at };
}

void repeated_program_init(struct repeated_program *repeated, struct child_spec *child)
{
	descriptor_list inherited AUTO_VEC = descriptors_to_inherit();

	child->sandbox = repeated->sandbox = sandbox_new(&inherited);
	repeated->filter = sandbox_filter(child->sandbox, &inherited, true, NULL, 0);
	child->filter = to_sock_fprog(&repeated->filter);
}

void repeated_program_deinit(struct repeated_program *repeated)
{
	if (repeated->sandbox)
		descriptors_rewind(&repeated->sandbox->shared);
	sandbox_free(repeated->sandbox);
	vec_free(&repeated->filter);
}

struct error *repeated_program_time(const struct child_spec *spec, double *ns, int *exit_status)
{
	CLEANUP(child_deinit) struct child child = { 0 };
	CLEANUP(ptrace_throttle_deinit) struct ptrace_throttle ptrace_throttle = { 0 };

	TRY(child_init(&child, spec));
	TRY(ptrace_throttle_init(&ptrace_throttle, child.spawn.pid,
				 spec->sandbox ? TRACEE_OWNED : TRACEE_INDEPENDENT, spec->sandbox));

	uint64_t start_ns = clock_now_ns();

	spawn_release(&child.spawn);
	while (!ptrace_throttle.ended) {
		child_pass_signal(&child);
		/* One SIGCHLD may stand for many stops, so wait only when none is pending. */
		if (!ptrace_throttle_serve(&ptrace_throttle))
			signals_await_child(NS_PER_S);
	}
	*ns = (double)(clock_now_ns() - start_ns);
	*exit_status = ptrace_throttle.exit_status;
	ptrace_throttle_kill(&ptrace_throttle);
	return ptrace_throttle_check(&ptrace_throttle) ?: spawn_check(&child.spawn);
}

struct error *repeated_program_check(const struct child_spec *spec)
{
	if (!spec->sandbox)
		return NULL;

	filter_program filter AUTO_VEC =
		sandbox_filter(spec->sandbox, &spec->sandbox->shared, false, NULL, 0);
	struct child_spec checked = *spec;

	checked.filter = to_sock_fprog(&filter);
	checked.output = CHILD_OUTPUT_DROPPED;
	return repeated_program_time(&checked, &(double){ 0 }, &(int){ 0 }) ?: signals_check();
}

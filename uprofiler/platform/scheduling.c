#include "platform/scheduling.h"

#include <sys/param.h>
#include <sys/resource.h>

#include "platform/capability.h"

/* The target's SCHED_FIFO priority. It is below the kernel's interrupt threads, which run at 50. */
#define TARGET_PRIORITY 10

static int highest_priority(void)
{
	int highest = sched_get_priority_max(SCHED_FIFO);
	struct rlimit limit;

	if (capability_raise(CAP_SYS_NICE))
		return highest;
	return getrlimit(RLIMIT_RTPRIO, &limit) ? 0 : (int)MIN(limit.rlim_cur, (rlim_t)highest);
}

/*
 * The cores of init stand for those of ordinary processes, since they leave out the cores that are
 * offline, isolated, or outside a container's cpuset.
 */
bool scheduling_leaves_a_core(const cpu_set_t *taken)
{
	cpu_set_t ordinary, both;

	if (sched_getaffinity(1, sizeof(ordinary), &ordinary))
		return false;
	CPU_AND(&both, &ordinary, taken);
	return !CPU_EQUAL(&both, &ordinary);
}

static bool set_policy(pid_t tid, int policy, int priority)
{
	return !sched_setscheduler(tid, policy, &(struct sched_param){ priority });
}

struct error *scheduling_init(struct scheduling *scheduling, int target_cpu, int helper_cpu)
{
	scheduling->inherited_policy = sched_getscheduler(0);
	sched_getparam(0, &scheduling->inherited_param);
	TRY(cpus_choose(&scheduling->cpus, target_cpu, helper_cpu));

	cpu_set_t taken = { 0 };

	CPU_SET(scheduling->cpus.target, &taken);

	/* In a container bbprof may be init itself, so this comes before it is pinned. */
	bool leaves_a_core = scheduling_leaves_a_core(&taken);

	TRY(cpus_move_to(scheduling->cpus.target));

	/* A control group or a user namespace can refuse what the capability allows. */
	int highest = highest_priority();

	if (highest >= 2 && leaves_a_core &&
	    set_policy(0, SCHED_FIFO | SCHED_RESET_ON_FORK, highest))
		scheduling->target_priority = MIN(TARGET_PRIORITY, highest - 1);
	return NULL;
}

struct error *scheduling_init_passthrough(struct scheduling *scheduling, int target_cpu)
{
	scheduling->passthrough = true;
	TRY(cpus_choose(&scheduling->cpus, target_cpu, CPU_ANY));
	if (target_cpu != CPU_ANY)
		TRY(cpus_move_to(target_cpu));
	scheduling_spread(scheduling, 0);
	return NULL;
}

void scheduling_deinit(struct scheduling *scheduling)
{
	/* Clearing SCHED_RESET_ON_FORK would need a privilege that RLIMIT_RTPRIO doesn't give. */
	if (scheduling->target_priority)
		set_policy(0, scheduling->inherited_policy | SCHED_RESET_ON_FORK,
			   scheduling->inherited_param.sched_priority);
	if (CPU_COUNT(&scheduling->cpus.inherited))
		sched_setaffinity(0, sizeof(cpu_set_t), &scheduling->cpus.inherited);
}

struct error *scheduling_init_beside(struct scheduling *scheduling, int cpu)
{
	TRY(scheduling_init_passthrough(scheduling, CPU_ANY));
	scheduling->cpus.target = cpu;
	return NULL;
}

void scheduling_make_passthrough(struct scheduling *scheduling, int target_cpu)
{
	scheduling_deinit(scheduling);
	scheduling->target_priority = 0;
	scheduling->passthrough = true;
	if (target_cpu != CPU_ANY)
		cpus_pin(0, target_cpu);
	scheduling_spread(scheduling, 0);
}

void scheduling_spread(const struct scheduling *scheduling, pid_t tid)
{
	if (CPU_COUNT(&scheduling->cpus.threads))
		sched_setaffinity(tid, sizeof(cpu_set_t), &scheduling->cpus.threads);
}

bool scheduling_may_share_helper_cpu(const struct scheduling *scheduling, pid_t tid)
{
	cpu_set_t set;

	return scheduling->cpus.helper != CPU_ANY && !sched_getaffinity(tid, sizeof(set), &set) &&
	       CPU_ISSET(scheduling->cpus.helper, &set);
}

void scheduling_place_target(const struct scheduling *scheduling, pid_t tid)
{
	if (!scheduling->passthrough)
		cpus_pin(tid, scheduling->cpus.target);
	scheduling_spread(scheduling, tid);
	if (scheduling->target_priority)
		set_policy(tid, SCHED_FIFO, scheduling->target_priority);
}

struct error *scheduling_place_helper(const struct scheduling *scheduling, pid_t tid)
{
	if (!set_policy(tid, SCHED_OTHER, 0) && sched_getscheduler(tid) != SCHED_IDLE)
		return error_system("cannot give the evictor an ordinary priority");
	if (!cpus_pin(tid, scheduling->cpus.helper))
		return error_system("cannot move the evictor to core %d", scheduling->cpus.helper);
	return NULL;
}

void scheduling_demote(const struct scheduling *scheduling, pid_t tid)
{
	struct sched_param param;

	if (sched_getscheduler(tid) == SCHED_FIFO && !sched_getparam(tid, &param) &&
	    param.sched_priority == scheduling->target_priority)
		set_policy(tid, SCHED_OTHER, 0);
}

void scheduling_release(const struct scheduling *scheduling, pid_t tid)
{
	scheduling_demote(scheduling, tid);
	if (!scheduling->passthrough)
		sched_setaffinity(tid, sizeof(cpu_set_t), &scheduling->cpus.inherited);
}

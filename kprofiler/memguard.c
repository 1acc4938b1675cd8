// SPDX-License-Identifier: GPL-2.0
/*
 * Each period a timer sets the counter to overflow when the allowance is spent. The overflow wakes
 * a real-time thread, the holder, which keeps the core until a period finds the debt paid.
 *
 * perf drops the counters of a core that goes offline. Making or releasing one can take the
 * hot-plug lock, so a work item does that after the core is back, and never a hot-plug callback.
 */
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/irq_work.h>
#include <linux/kthread.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>
#include <uapi/linux/sched/types.h>

#include "compat.h"
#include "counter.h"
#include "memguard.h"
#include "shared/budget.h"

/* As many events as every PMU can count between two overflows. */
#define LONGEST_COUNT S32_MAX

struct memguard {
	struct list_head link;
	struct hlist_node hotplug;
	struct work_struct revival;
	struct perf_event_attr attributes;
	unsigned int cpu;
	ktime_t period;

	struct mutex assembly; /* for the next two, which change only while it is not running */
	struct perf_event *event;
	struct task_struct *holder;
	struct hrtimer timer;
	struct irq_work overflow;

	raw_spinlock_t lock; /* for the rest */
	bool running, throttled;
	bool holding; /* the holder has the core, and the counter counts only its spinning */
	struct budget budget;
	u64 count, period_events;
	struct kprofiler_guard_report report;
};

static struct cpumask guarded;
static enum cpuhp_state hotplug_state;

static void charge(struct memguard *guard, u64 count)
{
	u64 events = guard->holding ? 0 : budget_delta(count, guard->count, 64);
	u64 now_ns = ktime_get_ns();

	if (guard->holding)
		guard->report.throttled_ns += now_ns - guard->report.time_ns;
	guard->report.time_ns = now_ns;
	guard->report.events += events;
	guard->period_events += events;
	guard->count = count;
	budget_spend(&guard->budget, events);
}

static void end_periods(struct memguard *guard, u64 periods)
{
	struct kprofiler_guard_report *report = &guard->report;

	report->periods += periods;
	report->throttled_periods += guard->throttled ? periods : 0;
	report->blind_periods += counter_is_counting(guard->event) ? 0 : periods;
	report->most_events = max(report->most_events, guard->period_events / periods);
	guard->period_events = 0;
	budget_refill(&guard->budget, periods);
}

/* Brings the budget up to date, and acts on it. On the guard's core, with the lock. */
static void settle(struct memguard *guard, u64 periods)
{
	u64 allowance;

	charge(guard, counter_pause(guard->event));
	if (periods)
		end_periods(guard, periods);
	allowance = budget_allowance(&guard->budget);
	counter_resume(guard->event, min_t(u64, allowance ?: LONGEST_COUNT, LONGEST_COUNT));
	if (!allowance && !guard->throttled) {
		WRITE_ONCE(guard->throttled, true);
		wake_up_process(guard->holder);
	}
	WRITE_ONCE(guard->throttled, !allowance);
}

static enum hrtimer_restart on_period(struct hrtimer *timer)
{
	struct memguard *guard = container_of(timer, struct memguard, timer);
	bool running;

	raw_spin_lock(&guard->lock);
	running = guard->running;
	if (running)
		settle(guard, hrtimer_forward_now(timer, guard->period));
	raw_spin_unlock(&guard->lock);
	return running ? HRTIMER_RESTART : HRTIMER_NORESTART;
}

static void after_overflow(struct irq_work *work)
{
	struct memguard *guard = container_of(work, struct memguard, overflow);

	raw_spin_lock(&guard->lock);
	if (guard->running) {
		guard->report.overflows++;
		settle(guard, 0);
	}
	raw_spin_unlock(&guard->lock);
}

/* On x86 this is an NMI. */
static void on_overflow(struct perf_event *event, struct perf_sample_data *data,
			struct pt_regs *regs)
{
	struct memguard *guard = counter_context(event);

	irq_work_queue(&guard->overflow);
}

static void set_holding(struct memguard *guard, bool holding)
{
	raw_spin_lock_irq(&guard->lock);
	if (guard->running)
		settle(guard, 0);
	guard->holding = holding && guard->running;
	raw_spin_unlock_irq(&guard->lock);
}

/* What takes the core from the holder all the same is counted, and adds to the debt. */
static int set(void *context)
{
	struct memguard *guard = context;

	for (;;) {
		set_current_state(TASK_IDLE);
		if (kthread_should_stop())
			break;
		if (!READ_ONCE(guard->throttled)) {
			schedule();
			continue;
		}
		__set_current_state(TASK_RUNNING);
		preempt_disable();
		set_holding(guard, true);
		while (READ_ONCE(guard->throttled) && !need_resched())
			cpu_relax();
		set_holding(guard, false);
		preempt_enable();
		cond_resched();
	}
	__set_current_state(TASK_RUNNING);
	return 0;
}

static void start_here(void *context)
{
	struct memguard *guard = context;

	/* The core may have left and come back since these were made; then a revival is due. */
	if (!counter_is_counting(guard->event) ||
	    !cpumask_equal(guard->holder->cpus_ptr, cpumask_of(guard->cpu)))
		return;
	raw_spin_lock(&guard->lock);
	guard->running = true;
	guard->count = counter_pause(guard->event);
	counter_resume(guard->event, LONGEST_COUNT);
	settle(guard, 0);
	raw_spin_unlock(&guard->lock);
	hrtimer_start(&guard->timer, guard->period, HRTIMER_MODE_REL_PINNED_HARD);
}

static void stop(struct memguard *guard)
{
	raw_spin_lock_irq(&guard->lock);
	guard->running = false;
	guard->holding = false;
	WRITE_ONCE(guard->throttled, false);
	raw_spin_unlock_irq(&guard->lock);
	hrtimer_cancel(&guard->timer);
}

static void dismantle(struct memguard *guard)
{
	stop(guard);
	if (guard->event)
		counter_release(guard->event);
	irq_work_sync(&guard->overflow);
	if (guard->holder)
		kthread_stop(guard->holder);
	guard->event = NULL;
	guard->holder = NULL;
}

static int add_holder(struct memguard *guard)
{
	struct sched_attr first = { .sched_policy = SCHED_FIFO, .sched_priority = MAX_RT_PRIO - 1 };
	struct task_struct *holder = kthread_create(set, guard, "memguard/%u", guard->cpu);
	int err;

	if (IS_ERR(holder))
		return PTR_ERR(holder);
	guard->holder = holder;
	kthread_bind(holder, guard->cpu);
	err = sched_setattr_nocheck(holder, &first);
	/* Until it has run, it counts for the load average and looks hung. */
	wake_up_process(holder);
	return err;
}

/* After a failure it needs dismantle(). */
static int assemble(struct memguard *guard)
{
	struct perf_event *event =
		counter_create(&guard->attributes, guard->cpu, on_overflow, guard);
	int err;

	if (IS_ERR(event))
		return PTR_ERR(event);
	guard->event = event;
	err = add_holder(guard);
	if (err)
		return err;
	cpus_read_lock();
	err = smp_call_function_single(guard->cpu, start_here, guard, true) ? -ENODEV : 0;
	if (!err && !READ_ONCE(guard->running))
		err = -ENOSPC;
	cpus_read_unlock();
	return err;
}

static int rebuild(struct memguard *guard)
{
	int err;

	mutex_lock(&guard->assembly);
	dismantle(guard);
	err = assemble(guard);
	if (err)
		dismantle(guard);
	mutex_unlock(&guard->assembly);
	return err;
}

/* A failure shows in the report. */
static void revive(struct work_struct *work)
{
	struct memguard *guard = container_of(work, struct memguard, revival);

	rebuild(guard);
}

static int on_online(unsigned int cpu, struct hlist_node *node)
{
	struct memguard *guard = container_of(node, struct memguard, hotplug);

	if (cpu == guard->cpu)
		queue_work(system_unbound_wq, &guard->revival);
	return 0;
}

static int on_offline(unsigned int cpu, struct hlist_node *node)
{
	struct memguard *guard = container_of(node, struct memguard, hotplug);

	if (cpu == guard->cpu)
		stop(guard);
	return 0;
}

static void release(struct memguard *guard)
{
	cpuhp_state_remove_instance_nocalls(hotplug_state, &guard->hotplug);
	cancel_work_sync(&guard->revival);
	dismantle(guard);
	cpumask_clear_cpu(guard->cpu, &guarded);
	list_del(&guard->link);
	kfree(guard);
}

static struct perf_event_attr attributes_of(const struct kprofiler_guard *spec)
{
	return (struct perf_event_attr){
		.type = spec->event_type,
		.size = sizeof(struct perf_event_attr),
		.config = spec->event_config,
		.config1 = spec->event_config1,
		.sample_period = LONGEST_COUNT,
		.pinned = 1,
		.exclude_kernel = !!(spec->flags & KPROFILER_GUARD_USER_ONLY),
	};
}

static struct memguard *guard_new(const struct kprofiler_guard *spec)
{
	struct memguard *guard = kzalloc(sizeof(*guard), GFP_KERNEL);
	struct budget_spec budget = {
		.per_s = spec->events_per_s,
		.period_us = spec->period_us,
		.depth = 1,
		.debt_us = KPROFILER_GUARD_MOST_DEBT_US,
	};

	if (!guard)
		return NULL;
	guard->attributes = attributes_of(spec);
	guard->cpu = spec->cpu;
	guard->period = ns_to_ktime((u64)spec->period_us * NSEC_PER_USEC);
	guard->overflow = IRQ_WORK_INIT_HARD(after_overflow);
	budget_init(&guard->budget, &budget);
	mutex_init(&guard->assembly);
	raw_spin_lock_init(&guard->lock);
	INIT_WORK(&guard->revival, revive);
	compat_timer_init(&guard->timer, on_period, HRTIMER_MODE_REL_PINNED_HARD);
	return guard;
}

static int add_guard(struct list_head *guards, const struct kprofiler_guard *spec)
{
	struct memguard *guard = guard_new(spec);
	int err;

	if (!guard)
		return -ENOMEM;
	if (cpumask_test_and_set_cpu(spec->cpu, &guarded)) {
		kfree(guard);
		return -EBUSY;
	}
	list_add(&guard->link, guards);
	err = cpuhp_state_add_instance_nocalls(hotplug_state, &guard->hotplug) ?: rebuild(guard);
	if (err)
		release(guard);
	return err;
}

static struct memguard *find(struct list_head *guards, unsigned int cpu)
{
	struct memguard *guard;

	list_for_each_entry(guard, guards, link) {
		if (guard->cpu == cpu)
			return guard;
	}
	return NULL;
}

static bool is_valid(const struct kprofiler_guard *spec)
{
	return spec->events_per_s && spec->events_per_s <= BUDGET_MAX_PER_S &&
	       spec->period_us >= KPROFILER_GUARD_LEAST_PERIOD_US &&
	       spec->period_us <= BUDGET_MAX_US && !(spec->flags & ~KPROFILER_GUARD_USER_ONLY) &&
	       !spec->reserved;
}

int memguard_set(struct list_head *guards, struct kprofiler_guard __user *user)
{
	struct kprofiler_guard spec;
	struct memguard *guard;

	if (copy_from_user(&spec, user, sizeof(spec)))
		return -EFAULT;
	if (spec.version != KPROFILER_VERSION)
		return -EPROTO;
	if (!is_valid(&spec))
		return -EINVAL;
	if (spec.cpu >= nr_cpu_ids)
		return -ENODEV;
	guard = find(guards, spec.cpu);
	if (!guard)
		return add_guard(guards, &spec);
	raw_spin_lock_irq(&guard->lock);
	budget_set_rate(&guard->budget, spec.events_per_s);
	raw_spin_unlock_irq(&guard->lock);
	return 0;
}

int memguard_report(struct list_head *guards, struct kprofiler_guard_report __user *user)
{
	struct kprofiler_guard_report asked, report;
	struct memguard *guard;

	if (copy_from_user(&asked, user, sizeof(asked)))
		return -EFAULT;
	if (asked.version != KPROFILER_VERSION)
		return -EPROTO;
	guard = find(guards, asked.cpu);
	if (!guard)
		return -ENOENT;
	raw_spin_lock_irq(&guard->lock);
	report = guard->report;
	report.running = guard->running;
	raw_spin_unlock_irq(&guard->lock);
	report.version = asked.version;
	report.cpu = asked.cpu;
	return copy_to_user(user, &report, sizeof(report)) ? -EFAULT : 0;
}

void memguard_release_all(struct list_head *guards)
{
	struct memguard *guard, *next;

	list_for_each_entry_safe(guard, next, guards, link)
		release(guard);
}

int memguard_init(void)
{
	int state = cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, KPROFILER_NAME "/guard:online",
					    on_online, on_offline);

	if (state < 0)
		return state;
	hotplug_state = state;
	return 0;
}

void memguard_exit(void)
{
	cpuhp_remove_multi_state(hotplug_state);
}

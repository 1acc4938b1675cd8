// SPDX-License-Identifier: GPL-2.0
/*
 * Once per period, a timer refills the budget and programs the counter to overflow when the budget
 * is spent. The overflow wakes a real-time throttle thread, which spins on the CPU until later
 * periods have paid off the debt.
 *
 * perf drops the counters of a CPU that goes offline. Creating or releasing a counter can take the
 * CPU hotplug lock, so a work item does that after the CPU is back, and never a hotplug callback.
 */
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/delay.h>
#include <linux/irq_work.h>
#include <linux/kthread.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#include "compat.h"
#include "counter.h"
#include "memguard.h"
#include "shared/budget.h"
#include "shared/spin_limit.h"

/* The longest sample period that every PMU supports. */
#define MAX_SAMPLE_PERIOD S32_MAX

/* The regulator of one CPU. */
struct memguard {
	struct list_head link;
	struct hlist_node hotplug;
	struct work_struct restart_work; /* queued when the CPU comes back online */
	struct perf_event_attr attr;
	unsigned int cpu;
	ktime_t period;
	bool yields; /* KPROFILER_GUARD_YIELD */

	struct mutex setup_lock; /* protects @event and @thread, which change only if !@running */
	struct perf_event *event;
	struct task_struct *thread; /* throttle thread */
	struct hrtimer timer;
	struct irq_work overflow_work;

	raw_spinlock_t lock; /* protects the remaining members */
	bool running; /* the counter and the timer are active */
	bool throttled; /* the budget is exhausted */
	bool spinning; /* the throttle thread is on the CPU, so events are not charged */
	struct budget budget;
	u64 last_count; /* counter value at the last update */
	u64 period_events; /* events in the current period */
	struct kprofiler_guard_report report;
};

static struct cpumask regulated_cpus;
static enum cpuhp_state hotplug_state;

/* Charges the events since the last update to the budget. @count is the counter's value. */
static void charge_events(struct memguard *guard, u64 count)
{
	u64 events = guard->spinning ? 0 : budget_delta(count, guard->last_count, 64);
	u64 now_ns = ktime_get_ns();

	if (guard->spinning)
		guard->report.throttled_ns += now_ns - guard->report.time_ns;
	guard->report.time_ns = now_ns;
	guard->report.events += events;
	guard->period_events += events;
	guard->last_count = count;
	budget_spend(&guard->budget, events);
}

/* Accounts for @periods elapsed periods, and refills the budget. */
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

/*
 * Brings the budget up to date, reprograms the counter, and starts or stops throttling. @periods is
 * the number of periods that have just ended. Runs on the guard's CPU, with guard->lock held.
 */
static void memguard_update(struct memguard *guard, u64 periods)
{
	u64 allowance;

	charge_events(guard, counter_pause(guard->event));
	if (periods)
		end_periods(guard, periods);
	allowance = budget_allowance(&guard->budget);
	counter_resume(guard->event, min_t(u64, allowance ?: MAX_SAMPLE_PERIOD, MAX_SAMPLE_PERIOD));
	if (!allowance && !guard->throttled) {
		WRITE_ONCE(guard->throttled, true);
		wake_up_process(guard->thread);
	}
	WRITE_ONCE(guard->throttled, !allowance);
}

static enum hrtimer_restart period_timer_fn(struct hrtimer *timer)
{
	struct memguard *guard = container_of(timer, struct memguard, timer);
	bool running;

	raw_spin_lock(&guard->lock);
	running = guard->running;
	if (running)
		memguard_update(guard, hrtimer_forward_now(timer, guard->period));
	raw_spin_unlock(&guard->lock);
	return running ? HRTIMER_RESTART : HRTIMER_NORESTART;
}

static void overflow_work_fn(struct irq_work *work)
{
	struct memguard *guard = container_of(work, struct memguard, overflow_work);

	raw_spin_lock(&guard->lock);
	if (guard->running) {
		guard->report.overflows++;
		memguard_update(guard, 0);
	}
	raw_spin_unlock(&guard->lock);
}

/* Defers the overflow to irq_work, because on x86 this handler runs in NMI context. */
static void overflow_handler(struct perf_event *event, struct perf_sample_data *data,
			     struct pt_regs *regs)
{
	struct memguard *guard = counter_context(event);

	irq_work_queue(&guard->overflow_work);
}

static void set_spinning(struct memguard *guard, bool spinning)
{
	raw_spin_lock_irq(&guard->lock);
	if (guard->running)
		memguard_update(guard, 0);
	guard->spinning = spinning && guard->running;
	raw_spin_unlock_irq(&guard->lock);
}

/*
 * Spins while the CPU is throttled, so that nothing else runs on it. Returns how long @limit then
 * wants the thread to sleep, or 0.
 */
static u64 spin(struct memguard *guard, struct spin_limit *limit)
{
	u64 sleep_ns = 0;

	preempt_disable();
	spin_limit_start(limit, ktime_get_ns());
	set_spinning(guard, true);
	do {
		cpu_relax();
		if (guard->yields)
			sleep_ns = spin_limit_update(limit, ktime_get_ns());
	} while (READ_ONCE(guard->throttled) && !need_resched() && !sleep_ns);
	set_spinning(guard, false);
	preempt_enable();
	return sleep_ns;
}

/* The events of any task that runs while the CPU is throttled are charged, and add to the debt. */
static int throttle_thread_fn(void *context)
{
	struct memguard *guard = context;
	struct spin_limit limit = {};
	unsigned long sleep_us;

	for (;;) {
		set_current_state(TASK_IDLE);
		if (kthread_should_stop())
			break;
		if (!READ_ONCE(guard->throttled)) {
			schedule();
			continue;
		}
		__set_current_state(TASK_RUNNING);
		sleep_us = DIV_ROUND_UP(spin(guard, &limit), NSEC_PER_USEC);
		if (sleep_us)
			usleep_range(sleep_us, sleep_us + 1);
		cond_resched();
	}
	__set_current_state(TASK_RUNNING);
	return 0;
}

/* Starts regulating. Runs on the guard's CPU, with interrupts disabled. */
static void memguard_start_local(void *context)
{
	struct memguard *guard = context;

	/*
	 * If the CPU has been offline since the counter and the thread were created, they are
	 * unusable, and restart_work will replace them.
	 */
	if (!counter_is_counting(guard->event) ||
	    !cpumask_equal(guard->thread->cpus_ptr, cpumask_of(guard->cpu)))
		return;
	raw_spin_lock(&guard->lock);
	guard->running = true;
	guard->last_count = counter_pause(guard->event);
	counter_resume(guard->event, MAX_SAMPLE_PERIOD);
	memguard_update(guard, 0);
	raw_spin_unlock(&guard->lock);
	hrtimer_start(&guard->timer, guard->period, HRTIMER_MODE_REL_PINNED_HARD);
}

static void memguard_stop(struct memguard *guard)
{
	raw_spin_lock_irq(&guard->lock);
	guard->running = false;
	guard->spinning = false;
	WRITE_ONCE(guard->throttled, false);
	raw_spin_unlock_irq(&guard->lock);
	hrtimer_cancel(&guard->timer);
}

static void memguard_teardown(struct memguard *guard)
{
	memguard_stop(guard);
	if (guard->event)
		counter_release(guard->event);
	irq_work_sync(&guard->overflow_work);
	if (guard->thread)
		kthread_stop(guard->thread);
	guard->event = NULL;
	guard->thread = NULL;
}

static int create_throttle_thread(struct memguard *guard)
{
	struct task_struct *thread =
		kthread_create(throttle_thread_fn, guard, "memguard/%u", guard->cpu);
	int err;

	if (IS_ERR(thread))
		return PTR_ERR(thread);
	guard->thread = thread;
	kthread_bind(thread, guard->cpu);
	err = compat_set_top_priority(thread);
	/* A kthread that has never run counts towards the load average and looks hung. */
	wake_up_process(thread);
	return err;
}

/*
 * Creates the counter and the thread, and starts regulating. On failure, the caller must call
 * memguard_teardown().
 */
static int memguard_setup(struct memguard *guard)
{
	struct perf_event *event =
		counter_create(&guard->attr, guard->cpu, overflow_handler, guard);
	int err;

	if (IS_ERR(event))
		return PTR_ERR(event);
	guard->event = event;
	err = create_throttle_thread(guard);
	if (err)
		return err;
	cpus_read_lock();
	err = smp_call_function_single(guard->cpu, memguard_start_local, guard, true) ? -ENODEV : 0;
	if (!err && !READ_ONCE(guard->running))
		err = -ENOSPC;
	cpus_read_unlock();
	return err;
}

static int memguard_restart(struct memguard *guard)
{
	int err;

	mutex_lock(&guard->setup_lock);
	memguard_teardown(guard);
	err = memguard_setup(guard);
	if (err)
		memguard_teardown(guard);
	mutex_unlock(&guard->setup_lock);
	return err;
}

/* Restarts regulation after CPU hotplug. If that fails, the report has running == 0. */
static void restart_work_fn(struct work_struct *work)
{
	struct memguard *guard = container_of(work, struct memguard, restart_work);

	memguard_restart(guard);
}

static int memguard_cpu_online(unsigned int cpu, struct hlist_node *node)
{
	struct memguard *guard = container_of(node, struct memguard, hotplug);

	if (cpu == guard->cpu)
		queue_work(system_dfl_wq, &guard->restart_work);
	return 0;
}

static int memguard_cpu_offline(unsigned int cpu, struct hlist_node *node)
{
	struct memguard *guard = container_of(node, struct memguard, hotplug);

	if (cpu == guard->cpu)
		memguard_stop(guard);
	return 0;
}

static void memguard_destroy(struct memguard *guard)
{
	cpuhp_state_remove_instance_nocalls(hotplug_state, &guard->hotplug);
	cancel_work_sync(&guard->restart_work);
	memguard_teardown(guard);
	cpumask_clear_cpu(guard->cpu, &regulated_cpus);
	list_del(&guard->link);
	kfree(guard);
}

static struct perf_event_attr event_attr_of(const struct kprofiler_guard *spec)
{
	return (struct perf_event_attr){
		.type = spec->event_type,
		.size = sizeof(struct perf_event_attr),
		.config = spec->event_config,
		.config1 = spec->event_config1,
		.sample_period = MAX_SAMPLE_PERIOD,
		.pinned = 1,
		.exclude_kernel = !!(spec->flags & KPROFILER_GUARD_USER_ONLY),
	};
}

static struct memguard *memguard_alloc(const struct kprofiler_guard *spec)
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
	guard->attr = event_attr_of(spec);
	guard->cpu = spec->cpu;
	guard->yields = spec->flags & KPROFILER_GUARD_YIELD;
	guard->period = ns_to_ktime((u64)spec->period_us * NSEC_PER_USEC);
	guard->overflow_work = IRQ_WORK_INIT_HARD(overflow_work_fn);
	budget_init(&guard->budget, &budget);
	mutex_init(&guard->setup_lock);
	raw_spin_lock_init(&guard->lock);
	INIT_WORK(&guard->restart_work, restart_work_fn);
	compat_timer_init(&guard->timer, period_timer_fn, HRTIMER_MODE_REL_PINNED_HARD);
	return guard;
}

static int memguard_add(struct list_head *guards, const struct kprofiler_guard *spec)
{
	struct memguard *guard = memguard_alloc(spec);
	int err;

	if (!guard)
		return -ENOMEM;
	if (cpumask_test_and_set_cpu(spec->cpu, &regulated_cpus)) {
		kfree(guard);
		return -EBUSY;
	}
	list_add(&guard->link, guards);
	err = cpuhp_state_add_instance_nocalls(hotplug_state, &guard->hotplug);
	if (!err)
		err = memguard_restart(guard);
	if (err)
		memguard_destroy(guard);
	return err;
}

static struct memguard *memguard_find(struct list_head *guards, unsigned int cpu)
{
	struct memguard *guard;

	list_for_each_entry(guard, guards, link) {
		if (guard->cpu == cpu)
			return guard;
	}
	return NULL;
}

static bool spec_is_valid(const struct kprofiler_guard *spec)
{
	return spec->events_per_s && spec->events_per_s <= BUDGET_MAX_PER_S &&
	       spec->period_us >= KPROFILER_GUARD_LEAST_PERIOD_US &&
	       spec->period_us <= BUDGET_MAX_US &&
	       !(spec->flags & ~(KPROFILER_GUARD_USER_ONLY | KPROFILER_GUARD_YIELD)) &&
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
	if (!spec_is_valid(&spec))
		return -EINVAL;
	if (spec.cpu >= nr_cpu_ids)
		return -ENODEV;
	guard = memguard_find(guards, spec.cpu);
	if (!guard)
		return memguard_add(guards, &spec);
	raw_spin_lock_irq(&guard->lock);
	budget_set_rate(&guard->budget, spec.events_per_s);
	raw_spin_unlock_irq(&guard->lock);
	return 0;
}

int memguard_report(struct list_head *guards, struct kprofiler_guard_report __user *user)
{
	struct kprofiler_guard_report query, report;
	struct memguard *guard;

	if (copy_from_user(&query, user, sizeof(query)))
		return -EFAULT;
	if (query.version != KPROFILER_VERSION)
		return -EPROTO;
	guard = memguard_find(guards, query.cpu);
	if (!guard)
		return -ENOENT;
	raw_spin_lock_irq(&guard->lock);
	report = guard->report;
	report.running = guard->running;
	raw_spin_unlock_irq(&guard->lock);
	report.version = query.version;
	report.cpu = query.cpu;
	return copy_to_user(user, &report, sizeof(report)) ? -EFAULT : 0;
}

void memguard_release_all(struct list_head *guards)
{
	struct memguard *guard, *next;

	list_for_each_entry_safe(guard, next, guards, link)
		memguard_destroy(guard);
}

int memguard_init(void)
{
	int state = cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, KPROFILER_NAME "/guard:online",
					    memguard_cpu_online, memguard_cpu_offline);

	if (state < 0)
		return state;
	hotplug_state = state;
	return 0;
}

void memguard_exit(void)
{
	cpuhp_remove_multi_state(hotplug_state);
}

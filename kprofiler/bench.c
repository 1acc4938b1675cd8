// SPDX-License-Identifier: GPL-2.0
/*
 * Each slice is a work item on every online core. stop_machine() would do much the same, but arm64
 * cannot claim its vector registers once interrupts are off.
 */
#include <linux/completion.h>
#include <linux/cpu.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#include "bench.h"
#include "compat.h"
#include "shared/slice.h"

/* With interrupts off, for a core that is late: a virtual one, or one that was just preempted. */
#define TIMEOUT_NS (25 * NSEC_PER_MSEC)
/* With interrupts on, for all cores to come, and for one slice to succeed. */
#define GATHER_JIFFIES (HZ / 2)
#define GIVE_UP_JIFFIES (10 * HZ)
#define PREPARE_LINES 4096

struct core {
	struct work_struct work;
	struct bench *bench;
	const struct kprofiler_lane *lane; /* or NULL */
	struct buffer *buffer;
	struct kprofiler_tally *tally;
};

struct bench {
	struct kprofiler_bench head;
	struct kprofiler_lane *lanes;
	struct kprofiler_tally *tallies; /* of one slice */
	struct core *cores; /* by number */
	int observers;

	atomic_t absent, busy;
	struct completion done;
	struct slice slice;
};

/* One benchmark at a time, as each takes all cores. */
static DEFINE_MUTEX(bench_lock);
static struct workqueue_struct *queue;

/*
 * Interrupts stay on until all have come, since a core that is on its way may be waiting for one
 * of the others to answer it.
 */
static bool gather(struct bench *bench)
{
	atomic_dec(&bench->absent);
	while (atomic_read(&bench->absent) && !slice_is_invalid(&bench->slice)) {
		cond_resched();
		cpu_relax();
	}
	return !slice_is_invalid(&bench->slice);
}

static void take_part(struct core *core)
{
	struct slice *slice = &core->bench->slice;

	compat_vectors_begin();
	local_irq_disable();
	if (slice_barrier(slice)) {
		if (core->lane)
			*core->tally = slice_run(slice, core->lane, &core->buffer->walk);
		else
			slice_idle(slice);
	}
	local_irq_enable();
	compat_vectors_end();
}

static void work(struct work_struct *item)
{
	struct core *core = container_of(item, struct core, work);

	if (gather(core->bench))
		take_part(core);
	if (atomic_dec_and_test(&core->bench->busy))
		complete(&core->bench->done);
}

static u64 ticks_of(u64 ns)
{
	return ns * compat_counter_khz() / NSEC_PER_MSEC;
}

/* Returns -EAGAIN if the slice does not count. */
static int try_slice(struct bench *bench)
{
	int cores = num_online_cpus(), cpu;
	unsigned int i;

	for (i = 0; i < bench->head.lane_count; i++) {
		if (!cpu_online(bench->lanes[i].cpu))
			return -ENODEV;
	}
	slice_init(&bench->slice, cores, bench->observers, ticks_of(bench->head.slice_ns),
		   ticks_of(TIMEOUT_NS));
	atomic_set(&bench->absent, cores);
	atomic_set(&bench->busy, cores);
	reinit_completion(&bench->done);

	/* This core's own worker must not take over before the others are called. */
	preempt_disable();
	for_each_online_cpu(cpu)
		queue_work_on(cpu, queue, &bench->cores[cpu].work);
	preempt_enable();

	if (wait_for_completion_interruptible_timeout(&bench->done, GATHER_JIFFIES) <= 0)
		slice_invalidate(&bench->slice);
	for_each_online_cpu(cpu)
		cancel_work_sync(&bench->cores[cpu].work);

	for_each_online_cpu(cpu) {
		if (bench->cores[cpu].lane && bench->cores[cpu].buffer->walk.broken)
			return -EIO;
	}
	return slice_is_invalid(&bench->slice) ? -EAGAIN : 0;
}

static int run_slice(struct bench *bench)
{
	unsigned long end = jiffies + GIVE_UP_JIFFIES;
	int err = -EAGAIN;

	while (err == -EAGAIN) {
		if (signal_pending(current))
			return -EINTR;
		if (time_after(jiffies, end))
			return -ETIMEDOUT;
		cpus_read_lock();
		err = try_slice(bench);
		cpus_read_unlock();
	}
	return err;
}

static int prepare(struct buffer *buffer, const struct kprofiler_access *access)
{
	if (!walk_is_for(&buffer->walk, access))
		walk_init(&buffer->walk, buffer->view, access);
	while (!walk_prepare(&buffer->walk, PREPARE_LINES)) {
		if (signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	return 0;
}

static int run(struct bench *bench)
{
	struct kprofiler_tally __user *to = u64_to_user_ptr(bench->head.tallies);
	unsigned int count = bench->head.lane_count, i;
	int err = 0;

	for (i = 0; !err && i < count; i++)
		err = prepare(bench->cores[bench->lanes[i].cpu].buffer, &bench->lanes[i].access);
	for (i = 0; !err && i < bench->head.slices; i++, to += count) {
		err = run_slice(bench);
		if (!err && copy_to_user(to, bench->tallies, array_size(count, sizeof(*to))))
			err = -EFAULT;
	}
	return err;
}

static int add_lane(struct bench *bench, unsigned int index, struct buffer *(*find_buffer)(int fd))
{
	const struct kprofiler_lane *lane = &bench->lanes[index];
	int err = walk_check(&lane->access);
	struct core *core;
	unsigned int i;

	if (err)
		return err;
	if (lane->cpu >= nr_cpu_ids)
		return -ENODEV;
	core = &bench->cores[lane->cpu];
	if (core->lane || lane->observed > 1 || lane->reserved)
		return -EINVAL;
	core->buffer = find_buffer(lane->buffer);
	if (!core->buffer)
		return -EBADF;
	core->lane = lane;
	core->tally = &bench->tallies[index];
	bench->observers += lane->observed;

	for (i = 0; i < index; i++) {
		if (bench->cores[bench->lanes[i].cpu].buffer == core->buffer)
			return -EINVAL;
	}
	return lane->access.bytes > PFN_PHYS(core->buffer->count) ? -EINVAL : 0;
}

static int set_up(struct bench *bench, struct buffer *(*find_buffer)(int fd))
{
	const struct kprofiler_bench *head = &bench->head;
	unsigned int i;
	int err = 0;

	if (head->version != KPROFILER_VERSION)
		return -EPROTO;
	if (head->lane_count > nr_cpu_ids || head->slices > KPROFILER_MAX_SLICES ||
	    !head->slice_ns || head->slice_ns > KPROFILER_MAX_SLICE_NS)
		return -EINVAL;
	if (!compat_has_vectors() || !compat_counter_khz())
		return -EOPNOTSUPP;
	bench->lanes = kvcalloc(head->lane_count, sizeof(*bench->lanes), GFP_KERNEL);
	bench->tallies = kvcalloc(head->lane_count, sizeof(*bench->tallies), GFP_KERNEL);
	bench->cores = kvcalloc(nr_cpu_ids, sizeof(*bench->cores), GFP_KERNEL);
	if (!bench->lanes || !bench->tallies || !bench->cores)
		return -ENOMEM;
	if (copy_from_user(bench->lanes, u64_to_user_ptr(head->lanes),
			   array_size(head->lane_count, sizeof(*bench->lanes))))
		return -EFAULT;

	init_completion(&bench->done);
	for (i = 0; i < nr_cpu_ids; i++) {
		INIT_WORK(&bench->cores[i].work, work);
		bench->cores[i].bench = bench;
	}
	for (i = 0; !err && i < head->lane_count; i++)
		err = add_lane(bench, i, find_buffer);
	return err ?: bench->observers ? 0 : -EINVAL;
}

int bench_serve(struct kprofiler_bench __user *user, struct buffer *(*find_buffer)(int fd))
{
	/* kmalloc() aligns a power of two to its size, which keeps the slice on its own lines. */
	struct bench *bench = kzalloc(roundup_pow_of_two(sizeof(*bench)), GFP_KERNEL);
	unsigned int cpu;
	int err;

	if (!bench)
		return -ENOMEM;
	err = copy_from_user(&bench->head, user, sizeof(*user)) ? -EFAULT :
								  set_up(bench, find_buffer);
	if (!err)
		err = mutex_lock_interruptible(&bench_lock);
	if (!err) {
		err = run(bench);
		mutex_unlock(&bench_lock);
	}
	for (cpu = 0; bench->cores && cpu < nr_cpu_ids; cpu++) {
		if (bench->cores[cpu].buffer)
			buffer_put(bench->cores[cpu].buffer);
	}
	kvfree(bench->cores);
	kvfree(bench->tallies);
	kvfree(bench->lanes);
	kfree(bench);
	return err;
}

int bench_init(void)
{
	queue = alloc_workqueue(KPROFILER_NAME, WQ_HIGHPRI | WQ_CPU_INTENSIVE, 0);
	return queue ? 0 : -ENOMEM;
}

void bench_exit(void)
{
	destroy_workqueue(queue);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Each slice runs as a work item on every online CPU. stop_machine() would do much the same, but
 * arm64 cannot call kernel_neon_begin() once interrupts are off.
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

/* How long CPUs spin with interrupts off for a late one, such as a preempted virtual CPU. */
#define BARRIER_TIMEOUT_NS (25 * NSEC_PER_MSEC)
/* How long one attempt at a slice may take, including the wait for all CPUs to arrive. */
#define RENDEZVOUS_JIFFIES (HZ / 2)
/* How long a slice is retried before the benchmark fails with -ETIMEDOUT. */
#define RETRY_JIFFIES (10 * HZ)
/* How many links of a pointer chain are written between two checks for signals. */
#define PREPARE_LINES 4096

struct bench_cpu {
	struct work_struct work;
	struct bench *bench;
	const struct kprofiler_lane *lane; /* work for this CPU, or NULL if it only spins */
	struct buffer *buffer;
	struct kprofiler_tally *tally;
};

struct bench {
	struct kprofiler_bench head;
	struct kprofiler_lane *lanes;
	struct kprofiler_tally *tallies; /* results of the current slice, one for each lane */
	struct bench_cpu *cpus; /* indexed by CPU number */
	int nr_observed; /* lanes that are measured */

	atomic_t nr_pending; /* CPUs that have not reached rendezvous() */
	atomic_t nr_running; /* CPUs whose work item has not finished */
	struct completion done;
	struct slice slice;
};

/* Serializes benchmarks, since each one occupies all CPUs. */
static DEFINE_MUTEX(bench_lock);
static struct workqueue_struct *bench_wq;

/*
 * Waits until every CPU runs its work item, and returns false if the slice was abandoned.
 * Interrupts stay on meanwhile, because a CPU that has not arrived may be waiting for one of the
 * others to answer an IPI.
 */
static bool rendezvous(struct bench *bench)
{
	atomic_dec(&bench->nr_pending);
	while (atomic_read(&bench->nr_pending) && !slice_is_invalid(&bench->slice)) {
		cond_resched();
		cpu_relax();
	}
	return !slice_is_invalid(&bench->slice);
}

static void run_slice_on_cpu(struct bench_cpu *bcpu)
{
	struct slice *slice = &bcpu->bench->slice;

	compat_vectors_begin();
	local_irq_disable();
	if (slice_barrier(slice)) {
		if (bcpu->lane)
			*bcpu->tally = slice_run(slice, bcpu->lane, &bcpu->buffer->walk);
		else
			slice_idle(slice);
	}
	local_irq_enable();
	compat_vectors_end();
}

static void bench_work_fn(struct work_struct *work)
{
	struct bench_cpu *bcpu = container_of(work, struct bench_cpu, work);

	if (rendezvous(bcpu->bench))
		run_slice_on_cpu(bcpu);
	if (atomic_dec_and_test(&bcpu->bench->nr_running))
		complete(&bcpu->bench->done);
}

static u64 ns_to_ticks(u64 ns)
{
	return ns * compat_counter_khz() / NSEC_PER_MSEC;
}

/* Runs one slice on all CPUs. Returns -EAGAIN if it was invalid and must be repeated. */
static int try_slice(struct bench *bench)
{
	int nr_cpus = num_online_cpus(), cpu;
	unsigned int i;

	for (i = 0; i < bench->head.lane_count; i++) {
		if (!cpu_online(bench->lanes[i].cpu))
			return -ENODEV;
	}
	slice_init(&bench->slice, nr_cpus, bench->nr_observed, ns_to_ticks(bench->head.slice_ns),
		   ns_to_ticks(BARRIER_TIMEOUT_NS));
	atomic_set(&bench->nr_pending, nr_cpus);
	atomic_set(&bench->nr_running, nr_cpus);
	reinit_completion(&bench->done);

	/* This CPU's own worker must not preempt us before all the others are queued. */
	preempt_disable();
	for_each_online_cpu(cpu)
		queue_work_on(cpu, bench_wq, &bench->cpus[cpu].work);
	preempt_enable();

	if (wait_for_completion_interruptible_timeout(&bench->done, RENDEZVOUS_JIFFIES) <= 0)
		slice_invalidate(&bench->slice);
	for_each_online_cpu(cpu)
		cancel_work_sync(&bench->cpus[cpu].work);

	for_each_online_cpu(cpu) {
		if (bench->cpus[cpu].lane && bench->cpus[cpu].buffer->walk.broken)
			return -EIO;
	}
	return slice_is_invalid(&bench->slice) ? -EAGAIN : 0;
}

static int run_slice(struct bench *bench)
{
	unsigned long deadline = jiffies + RETRY_JIFFIES;
	int err = -EAGAIN;

	while (err == -EAGAIN) {
		if (signal_pending(current))
			return -EINTR;
		if (time_after(jiffies, deadline))
			return -ETIMEDOUT;
		cpus_read_lock();
		err = try_slice(bench);
		cpus_read_unlock();
	}
	return err;
}

/* Sets up the buffer's walk for @access, or keeps it if it already matches. */
static int prepare_walk(struct buffer *buffer, const struct kprofiler_access *access)
{
	if (!walk_is_for(&buffer->walk, access))
		walk_init(&buffer->walk, buffer->vaddr, access);
	while (!walk_prepare(&buffer->walk, PREPARE_LINES)) {
		if (signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	return 0;
}

static int bench_run(struct bench *bench)
{
	struct kprofiler_tally __user *user_tallies = u64_to_user_ptr(bench->head.tallies);
	unsigned int count = bench->head.lane_count, i;
	int err = 0;

	for (i = 0; !err && i < count; i++)
		err = prepare_walk(bench->cpus[bench->lanes[i].cpu].buffer,
				   &bench->lanes[i].access);
	for (i = 0; !err && i < bench->head.slices; i++, user_tallies += count) {
		err = run_slice(bench);
		if (!err && copy_to_user(user_tallies, bench->tallies,
					 array_size(count, sizeof(*user_tallies))))
			err = -EFAULT;
	}
	return err;
}

/* Validates lane @index, and assigns it and its buffer to its CPU. */
static int add_lane(struct bench *bench, unsigned int index, struct buffer *(*find_buffer)(int fd))
{
	const struct kprofiler_lane *lane = &bench->lanes[index];
	int err = walk_check(&lane->access);
	struct bench_cpu *bcpu;
	unsigned int i;

	if (err)
		return err;
	if (lane->cpu >= nr_cpu_ids)
		return -ENODEV;
	bcpu = &bench->cpus[lane->cpu];
	if (bcpu->lane || lane->observed > 1 || lane->reserved)
		return -EINVAL;
	bcpu->buffer = find_buffer(lane->buffer);
	if (!bcpu->buffer)
		return -EBADF;
	bcpu->lane = lane;
	bcpu->tally = &bench->tallies[index];
	bench->nr_observed += lane->observed;

	for (i = 0; i < index; i++) {
		if (bench->cpus[bench->lanes[i].cpu].buffer == bcpu->buffer)
			return -EINVAL;
	}
	return lane->access.bytes > PFN_PHYS(bcpu->buffer->nr_pages) ? -EINVAL : 0;
}

static int bench_setup(struct bench *bench, struct buffer *(*find_buffer)(int fd))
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
	bench->cpus = kvcalloc(nr_cpu_ids, sizeof(*bench->cpus), GFP_KERNEL);
	if (!bench->lanes || !bench->tallies || !bench->cpus)
		return -ENOMEM;
	if (copy_from_user(bench->lanes, u64_to_user_ptr(head->lanes),
			   array_size(head->lane_count, sizeof(*bench->lanes))))
		return -EFAULT;

	init_completion(&bench->done);
	for (i = 0; i < nr_cpu_ids; i++) {
		INIT_WORK(&bench->cpus[i].work, bench_work_fn);
		bench->cpus[i].bench = bench;
	}
	for (i = 0; !err && i < head->lane_count; i++)
		err = add_lane(bench, i, find_buffer);
	if (err)
		return err;
	return bench->nr_observed ? 0 : -EINVAL;
}

int bench_ioctl(struct kprofiler_bench __user *user, struct buffer *(*find_buffer)(int fd))
{
	/* kmalloc() aligns power-of-two sizes naturally, which keeps bench->slice aligned. */
	struct bench *bench = kzalloc(roundup_pow_of_two(sizeof(*bench)), GFP_KERNEL);
	unsigned int cpu;
	int err;

	if (!bench)
		return -ENOMEM;
	if (copy_from_user(&bench->head, user, sizeof(*user)))
		err = -EFAULT;
	else
		err = bench_setup(bench, find_buffer);
	if (!err)
		err = mutex_lock_interruptible(&bench_lock);
	if (!err) {
		err = bench_run(bench);
		mutex_unlock(&bench_lock);
	}
	for (cpu = 0; bench->cpus && cpu < nr_cpu_ids; cpu++) {
		if (bench->cpus[cpu].buffer)
			buffer_put(bench->cpus[cpu].buffer);
	}
	kvfree(bench->cpus);
	kvfree(bench->tallies);
	kvfree(bench->lanes);
	kfree(bench);
	return err;
}

int bench_init(void)
{
	bench_wq = alloc_workqueue(KPROFILER_NAME, WQ_PERCPU | WQ_HIGHPRI | WQ_CPU_INTENSIVE, 0);
	return bench_wq ? 0 : -ENOMEM;
}

void bench_exit(void)
{
	destroy_workqueue(bench_wq);
}

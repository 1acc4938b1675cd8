/* Interrupts the running threads of a live process at random moments, and copies their stacks. */
#pragma once

#include "live/live.h"
#include "stats/random.h"
#include "symbols/stack_copy.h"

/* The scheduler's account of a thread. It is all zeroes if the kernel keeps none. */
struct thread_times {
	uint64_t cpu_ns;
	uint64_t queued_ns; /* the time that it has waited for a core */
	uint64_t timeslices; /* how often it has been put on a core */
};

struct stack_sample {
	pid_t tid;
	struct stack_copy stack;
	double cpu_ns; /* what the thread has used since its last sample */
};

struct sampled_thread {
	pid_t tid;
	uint64_t cpu_ns; /* how much of its CPU time the samples stand for */
	uint64_t timeslices; /* its thread_times member at its last sample in a wait */
	uint64_t asked_ns; /* when it was interrupted for a sample, or 0 */
	uint64_t queued_ns; /* its thread_times member at that moment */
	size_t last_stack; /* for the reader of the samples; 0 at first */
};

struct stack_sampler {
	struct live_sampler hook;
	struct live *live;
	struct random random;
	uint64_t start_ns;
	double interval_ns; /* the mean time between samples at present */
	double busy_share; /* the EWMA of whether any thread was running when the sampler looked */
	double pause_ns; /* the EWMA of a sample's pause */
	VEC(struct sampled_thread) threads;
	VEC(struct stack_sample) samples; /* those that have yet to be unwound */
	struct thread_times at_entry; /* of the thread whose call was timed last */
};

struct thread_times thread_times_read(pid_t tid);

/* Call this within live_execute(). Samples are then taken while live->sampler points to the hook.
 */
void stack_sampler_start(struct stack_sampler *sampler, struct live *live, uint64_t seed);
/* Returns the record of thread @tid, and adds it if it is new. */
struct sampled_thread *stack_sampler_thread(struct stack_sampler *sampler, pid_t tid);
void stack_sampler_drop_samples(struct stack_sampler *sampler);
void stack_sampler_deinit(struct stack_sampler *sampler);

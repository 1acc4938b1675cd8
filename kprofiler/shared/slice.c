// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "slice.h"

#include "line.h"

/*
 * Bounds on a step, the number of lines accessed between two reads of the clock. Within them the
 * step adapts to take about 1/32 of a slice.
 */
#define MIN_STEP_LINES 16
#define MAX_STEP_LINES 32768

/* One core's private state during a slice. */
struct runner {
	struct slice *slice;
	struct walk walk;
	__u64 pace, step_lines;
};

void slice_init(struct slice *slice, int cores, int nr_observed, __u64 ticks, __u64 timeout_ticks)
{
	atomic_set(&slice->nr_pending, cores);
	atomic_set(&slice->nr_observed, nr_observed);
	atomic_set(&slice->invalid, 0);
	slice->ticks = ticks;
	slice->timeout_ticks = timeout_ticks;
}

static bool slice_in_progress(struct slice *slice)
{
	return atomic_read(&slice->nr_observed) && !slice_is_invalid(slice);
}

/* Spins until @counter is 0, and invalidates the slice if that takes more than @max_ticks. */
static void wait_for_zero(struct slice *slice, atomic_t *counter, __u64 max_ticks)
{
	__u64 start = line_ticks();

	while (atomic_read(counter) && !slice_is_invalid(slice)) {
		if (line_ticks() - start > max_ticks)
			slice_invalidate(slice);
		line_relax();
	}
}

bool slice_barrier(struct slice *slice)
{
	atomic_dec(&slice->nr_pending);
	wait_for_zero(slice, &slice->nr_pending, slice->timeout_ticks);
	return !slice_is_invalid(slice);
}

static __u64 max_slice_ticks(const struct slice *slice)
{
	return 2 * slice->ticks + slice->timeout_ticks;
}

void slice_idle(struct slice *slice)
{
	wait_for_zero(slice, &slice->nr_observed, max_slice_ticks(slice));
}

/* Returns how many lines to access next to keep the pace, with @done lines done after @ticks. */
static __u64 lines_due(const struct runner *runner, __u64 done, __u64 ticks)
{
	__u64 due;

	if (!runner->pace)
		return runner->step_lines;
	/* Round to nearest, so that a short slice does not lag behind its pace on average. */
	due = ((ticks << KPROFILER_PACE_SHIFT) + runner->pace / 2) / runner->pace;
	return due > done ? min_t(__u64, due - done, runner->step_lines) : 0;
}

/* Doubles or halves the step, to keep its time between 1/64 and 1/16 of a slice. */
static void adjust_step(struct runner *runner, __u64 step_ticks)
{
	if (step_ticks < runner->slice->ticks / 64 && runner->step_lines < MAX_STEP_LINES)
		runner->step_lines *= 2;
	else if (step_ticks > runner->slice->ticks / 16 && runner->step_lines > MIN_STEP_LINES)
		runner->step_lines /= 2;
}

/* Accesses lines until the slice is over or @max_ticks have passed. */
static struct kprofiler_tally run_for(struct runner *runner, __u64 max_ticks)
{
	struct kprofiler_tally tally = { 0 };
	__u64 start;

	line_drain();
	start = line_ticks();
	do {
		__u64 lines = lines_due(runner, tally.lines, tally.ticks), before = tally.ticks;

		if (lines)
			walk_advance(&runner->walk, lines);
		else
			line_relax();
		tally.lines += lines;
		tally.ticks = line_ticks() - start;
		if (lines == runner->step_lines)
			adjust_step(runner, tally.ticks - before);
	} while (tally.ticks < max_ticks && slice_in_progress(runner->slice));
	line_drain();
	tally.ticks = line_ticks() - start;
	return tally;
}

struct kprofiler_tally slice_run(struct slice *slice, const struct kprofiler_lane *lane,
				 struct walk *walk)
{
	/* Work on a copy on the stack, which shares no cache line with another core's data. */
	struct runner runner = { slice, *walk, lane->pace, MIN_STEP_LINES };
	struct kprofiler_tally tally;

	if (lane->observed) {
		__u64 warmup_lines = run_for(&runner, slice->ticks / 4).lines;

		tally = run_for(&runner, slice->ticks);
		tally.untimed_lines = warmup_lines;
		atomic_dec(&slice->nr_observed);
		if (slice_in_progress(slice))
			tally.untimed_lines += run_for(&runner, slice->timeout_ticks).lines;
	} else {
		tally = run_for(&runner, max_slice_ticks(slice));
	}
	if (atomic_read(&slice->nr_observed) || runner.walk.broken)
		slice_invalidate(slice);
	*walk = runner.walk;
	return tally;
}

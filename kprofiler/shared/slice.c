// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "slice.h"

#include "line.h"

/* Between two looks at the clock. A step grows or shrinks to 1/32 of a slice, within these. */
#define MIN_STEP_LINES 16
#define MAX_STEP_LINES 32768

struct runner {
	struct slice *slice;
	struct walk walk;
	__u64 pace, step_lines;
};

void slice_init(struct slice *slice, int cores, int observers, __u64 ticks, __u64 timeout_ticks)
{
	atomic_set(&slice->absent, cores);
	atomic_set(&slice->observers, observers);
	atomic_set(&slice->spoiled, 0);
	slice->ticks = ticks;
	slice->timeout_ticks = timeout_ticks;
}

static bool goes_on(struct slice *slice)
{
	return atomic_read(&slice->observers) && !slice_is_invalid(slice);
}

static void await_zero(struct slice *slice, atomic_t *counter, __u64 max_ticks)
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
	atomic_dec(&slice->absent);
	await_zero(slice, &slice->absent, slice->timeout_ticks);
	return !slice_is_invalid(slice);
}

static __u64 longest_ticks(const struct slice *slice)
{
	return 2 * slice->ticks + slice->timeout_ticks;
}

void slice_idle(struct slice *slice)
{
	await_zero(slice, &slice->observers, longest_ticks(slice));
}

static __u64 lines_due(const struct runner *runner, __u64 done, __u64 ticks)
{
	__u64 due;

	if (!runner->pace)
		return runner->step_lines;
	/* Rounded, so that a short slice is not behind on average. */
	due = ((ticks << KPROFILER_PACE_SHIFT) + runner->pace / 2) / runner->pace;
	return due > done ? min_t(__u64, due - done, runner->step_lines) : 0;
}

static void fit_step(struct runner *runner, __u64 step_ticks)
{
	if (step_ticks < runner->slice->ticks / 64 && runner->step_lines < MAX_STEP_LINES)
		runner->step_lines *= 2;
	else if (step_ticks > runner->slice->ticks / 16 && runner->step_lines > MIN_STEP_LINES)
		runner->step_lines /= 2;
}

/* Walks until the slice is over, or for @max_ticks. */
static struct kprofiler_tally go(struct runner *runner, __u64 max_ticks)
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
			fit_step(runner, tally.ticks - before);
	} while (tally.ticks < max_ticks && goes_on(runner->slice));
	line_drain();
	tally.ticks = line_ticks() - start;
	return tally;
}

struct kprofiler_tally slice_run(struct slice *slice, const struct kprofiler_lane *lane,
				 struct walk *walk)
{
	/* On the stack, where it shares no line with another core's. */
	struct runner runner = { slice, *walk, lane->pace, MIN_STEP_LINES };
	struct kprofiler_tally tally;

	if (lane->observed) {
		__u64 lead_lines = go(&runner, slice->ticks / 4).lines;

		tally = go(&runner, slice->ticks);
		tally.untimed_lines = lead_lines;
		atomic_dec(&slice->observers);
		if (goes_on(slice))
			tally.untimed_lines += go(&runner, slice->timeout_ticks).lines;
	} else {
		tally = go(&runner, longest_ticks(slice));
	}
	if (atomic_read(&slice->observers) || runner.walk.broken)
		slice_invalidate(slice);
	*walk = runner.walk;
	return tally;
}

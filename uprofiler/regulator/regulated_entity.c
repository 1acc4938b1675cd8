#include "regulator/regulated_entity.h"

#include <math.h>
#include <sys/param.h>

/* Clocks and cycles also count the spinning of one that is stopped, which is not its own doing. */
static void charge_all_but(struct spender *spender, double spun)
{
	spender->count = (uint64_t)fmax(spender->odometer.total - spun, (double)spender->count);
}

static struct error *read_odometer(struct spender *spender)
{
	TRY(odometer_read(&spender->odometer));
	TRY(odometer_read(&spender->holders));
	charge_all_but(spender, spender->holders.total);
	return NULL;
}

static struct error *program_read(struct spender *spender)
{
	if (!spender->segment)
		return read_odometer(spender);

	uint64_t bytes = segment_poll_bytes(spender->segment);

	spender->count = MAX(spender->count, bytes);
	return NULL;
}

static void program_allow(struct spender *spender, uint64_t allowance)
{
	if (allowance)
		leash_release(spender->leash);
	else if (!spender->leash->holding || spender->leash->tripped || spender->grown)
		leash_hold(spender->leash);
}

const struct spender_ops spender_program = { program_read, program_allow, 0, false };

/* A stopped one pays only for the lines of its last step. */
static struct error *stressor_read(struct spender *spender)
{
	uint64_t lines = spender->stressor->lines - spender->lines;
	double before = spender->odometer.total;

	spender->lines += lines;
	if (!spender->odometer.dials.count) {
		spender->count = spender->lines * spender->line_bytes;
		return NULL;
	}
	TRY(odometer_read(&spender->odometer));

	double grown = spender->odometer.total - before;

	if (spender->stopped)
		spender->spun += fmax(grown - (double)lines * spender->line_worth, 0);
	else if (lines)
		spender->line_worth = grown / (double)lines;
	charge_all_but(spender, spender->spun);
	return NULL;
}

/* One that counts its own bytes stops itself at the exact line, with no wait for the next poll. */
static void stressor_allow(struct spender *spender, uint64_t allowance)
{
	bool exact = !spender->odometer.dials.count && allowance != SPENDER_NO_LIMIT;

	spender->stressor->limit_lines =
		exact	  ? spender->lines + howmany(allowance, spender->line_bytes) :
		allowance ? STRESS_NO_LIMIT :
			    0;
}

const struct spender_ops spender_stressor = { stressor_read, stressor_allow, 0, false };

static void core_allow(struct spender *spender, uint64_t allowance)
{
	holder_set(spender->holder, !allowance);
}

const struct spender_ops spender_core = { read_odometer, core_allow, KPROFILER_GUARD_MOST_DEBT_US,
					  false };

static struct error *guarded_read(struct spender *spender)
{
	TRY(guard_report(spender->guard_fd, spender->cpu, &spender->report));
	spender->count = (uint64_t)((double)spender->report.events *
				    guard_event_worth(&spender->guard_model));
	spender->count_ns = spender->report.time_ns;
	spender->throttled_ns = spender->report.throttled_ns;
	spender->throttles = spender->report.throttled_periods;
	return NULL;
}

const struct spender_ops spender_guarded = { .read = guarded_read, .has_report = true };

void spender_deinit(struct spender *spender)
{
	holder_free(spender->holder);
	odometer_deinit(&spender->odometer);
	odometer_deinit(&spender->holders);
	history_deinit(&spender->history);
	free(spender->budget.spec.window);
}

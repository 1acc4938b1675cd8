#include "regulator/regulated_entity.h"

#include <math.h>
#include <sys/param.h>

/* Clocks and cycles also count the spinning of one that is stopped, which is not its own doing. */
static void charge_all_but(struct regulated_entity *entity, double spun)
{
	entity->count = (uint64_t)fmax(entity->counter.total - spun, (double)entity->count);
}

static struct error *read_counter(struct regulated_entity *entity)
{
	TRY(event_counter_read(&entity->counter));
	TRY(event_counter_read(&entity->cpu_throttle_counter));
	charge_all_but(entity, entity->cpu_throttle_counter.total);
	return NULL;
}

static struct error *program_read(struct regulated_entity *entity)
{
	if (!entity->segment)
		return read_counter(entity);

	uint64_t bytes = segment_poll_bytes(entity->segment);

	entity->count = MAX(entity->count, bytes);
	return NULL;
}

static void program_allow(struct regulated_entity *entity, uint64_t allowance)
{
	if (allowance)
		ptrace_throttle_resume(entity->ptrace_throttle);
	else if (!entity->ptrace_throttle->holding || entity->ptrace_throttle->tripped ||
		 entity->grown)
		ptrace_throttle_stop(entity->ptrace_throttle);
}

const struct regulated_entity_ops regulated_entity_program = { program_read, program_allow, 0,
							       false };

/* A stopped one pays only for the lines of its last step. */
static struct error *stressor_read(struct regulated_entity *entity)
{
	uint64_t lines = entity->stressor->lines - entity->lines;
	double before = entity->counter.total;

	entity->lines += lines;
	if (!entity->counter.groups.count) {
		entity->count = entity->lines * entity->line_bytes;
		return NULL;
	}
	TRY(event_counter_read(&entity->counter));

	double grown = entity->counter.total - before;

	if (entity->stopped)
		entity->spun += fmax(grown - (double)lines * entity->line_worth, 0);
	else if (lines)
		entity->line_worth = grown / (double)lines;
	charge_all_but(entity, entity->spun);
	return NULL;
}

/* One that counts its own bytes stops itself at the exact line, with no wait for the next poll. */
static void stressor_allow(struct regulated_entity *entity, uint64_t allowance)
{
	bool exact = !entity->counter.groups.count && allowance != REGULATED_ENTITY_NO_LIMIT;

	entity->stressor->limit_lines =
		exact	  ? entity->lines + howmany(allowance, entity->line_bytes) :
		allowance ? STRESS_NO_LIMIT :
			    0;
}

const struct regulated_entity_ops regulated_entity_stressor = { stressor_read, stressor_allow, 0,
								false };

static void core_allow(struct regulated_entity *entity, uint64_t allowance)
{
	cpu_throttle_set(entity->cpu_throttle, !allowance);
}

const struct regulated_entity_ops regulated_entity_core = { read_counter, core_allow,
							    KPROFILER_GUARD_MOST_DEBT_US, false };

static struct error *guarded_read(struct regulated_entity *entity)
{
	TRY(memguard_report(entity->guard_fd, entity->cpu, &entity->report));
	entity->count = (uint64_t)((double)entity->report.events *
				   memguard_event_weight(&entity->guard_model));
	entity->count_ns = entity->report.time_ns;
	entity->throttled_ns = entity->report.throttled_ns;
	entity->throttles = entity->report.throttled_periods;
	return NULL;
}

const struct regulated_entity_ops regulated_entity_guarded = { .read = guarded_read,
							       .has_report = true };

void regulated_entity_deinit(struct regulated_entity *entity)
{
	cpu_throttle_free(entity->cpu_throttle);
	event_counter_deinit(&entity->counter);
	event_counter_deinit(&entity->cpu_throttle_counter);
	history_deinit(&entity->history);
	free(entity->budget.spec.window);
}

#include "regulator/regulated_entity.h"

#include <math.h>
#include <sys/param.h>

#include "util/clock.h"

/*
 * Sets the count to the counter's total minus @spin_count, but never lowers it. Events such as
 * clocks and cycles also count the spinning that throttles the entity, which must not be charged.
 */
static void update_count(struct regulated_entity *entity, double spin_count)
{
	entity->count = (uint64_t)fmax(entity->counter.total - spin_count, (double)entity->count);
}

static struct error *read_counter(struct regulated_entity *entity)
{
	TRY(event_counter_read(&entity->counter));
	TRY(event_counter_read(&entity->cpu_throttle_counter));
	update_count(entity, entity->cpu_throttle_counter.total);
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
	/* An overrun timer throttles the program between two polls, when it counts as running. */
	if (entity->ptrace_throttle->timer_fired && !entity->stopped)
		entity->throttled_ns += clock_now_ns() - entity->ptrace_throttle->timer_fired_ns;
	if (allowance)
		ptrace_throttle_resume(entity->ptrace_throttle);
	else if (!entity->ptrace_throttle->throttled || entity->ptrace_throttle->timer_fired ||
		 entity->delta)
		ptrace_throttle_stop(entity->ptrace_throttle);
}

const struct regulated_entity_ops regulated_entity_program = { program_read, program_allow, 0,
							       false };

/*
 * Updates a stressor's count. While it is throttled, it is charged only for the lines of its last
 * step, and the rest of the counter's growth is taken to be spinning.
 */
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

	double delta = entity->counter.total - before;

	if (entity->stopped)
		entity->spin_count += fmax(delta - (double)lines * entity->count_per_line, 0);
	else if (lines)
		entity->count_per_line = delta / (double)lines;
	update_count(entity, entity->spin_count);
	return NULL;
}

/*
 * Sets the line at which the stressor waits. A stressor that counts its own bytes stops itself at
 * the exact line, without waiting for the next poll.
 */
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

static struct error *memguard_core_read(struct regulated_entity *entity)
{
	TRY(memguard_report(entity->memguard_fd, entity->cpu, &entity->report));
	entity->count = (uint64_t)((double)entity->report.events *
				   memguard_event_weight(&entity->memguard_model));
	entity->count_ns = entity->report.time_ns;
	entity->throttled_ns = entity->report.throttled_ns;
	entity->throttles = entity->report.throttled_periods;
	return NULL;
}

const struct regulated_entity_ops regulated_entity_memguard = { .read = memguard_core_read,
								.has_report = true };

void regulated_entity_deinit(struct regulated_entity *entity)
{
	cpu_throttle_free(entity->cpu_throttle);
	event_counter_deinit(&entity->counter);
	event_counter_deinit(&entity->cpu_throttle_counter);
	history_deinit(&entity->history);
	free(entity->budget.spec.window);
}

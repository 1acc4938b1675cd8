#include "experiment/event_deltas.h"

#include <math.h>

#include "util/text.h"

/* The name of the time that the call spends outside all phases. */
#define REST_PHASE "(rest)"

struct error *event_deltas_check(const struct experiment *experiment)
{
	const struct meters *meters = &experiment->session.meters;
	const char *name = experiment->spec.rank_by;
	bool known = strcmp(name, "time") == 0;

	vec_each(event, &meters->events.list)
		known |= strcmp(event->name, name) == 0;
	vec_each(phase, &meters->phases.list)
		known |= strcmp(phase->name, name) == 0;
	return known ? NULL :
		       error_new(STATUS_USAGE, "give --rank-by a name from --events or --phases",
				 "cannot rank by \"%s\", which is not measured", name);
}

size_t event_deltas_readings(const struct experiment *experiment)
{
	const struct meters *meters = &experiment->session.meters;

	/* The last reading is REST_PHASE, which is not needed without phases. */
	return meters->readings.count - !meters->phases.list.count;
}

struct delta_state {
	const struct experiment *experiment;
	const struct sampler *sampler;
	size_t count; /* number of the sampler's subjects */
	const uint32_t *subjects;
	struct profile *profile;
	size_t reading; /* index of the next reading to process */
};

/*
 * Adds the next reading to the profile as the meter @name. The deltas of an event are counts, and
 * those of a phase are fractions of the whole call's time.
 */
static void add_next_meter(struct delta_state *state, enum meter kind, const char *name, bool seen)
{
	struct profile *profile = state->profile;
	AUTO_FREE sample_list *by_subject = xcalloc(state->count, sizeof(*by_subject));
	AUTO_FREE struct comparison *comparisons = xcalloc(state->count, sizeof(*comparisons));
	const struct comparison *next = comparisons;
	VEC(sample_list) samples AUTO_VEC = { 0 };
	sample_list controls AUTO_VEC = { 0 };

	sampler_collect_reading(state->sampler, state->reading++, by_subject, &controls);
	for (size_t i = 0; i < profile->pages.count; i++) {
		if (state->subjects[i] != SUBJECT_CONTROL)
			vec_append(&samples, by_subject[state->subjects[i]]);
	}

	struct estimate baseline = compare_time_ns(&controls);
	double unit =
		kind == METER_PHASE ? profile->method.baseline_ns.value : fmax(baseline.value, 1);
	double scale = kind == METER_PHASE ? 1 : unit;

	compare_subjects_in(unit, samples.at, samples.count, &controls,
			    experiment_direction(state->experiment), comparisons);
	vec_push(&profile->meters[kind], text_utf8(name), baseline, seen);
	for (size_t i = 0; i < profile->pages.count && seen; i++) {
		if (state->subjects[i] == SUBJECT_CONTROL)
			continue;

		struct estimate change = next->change;

		vec_push(&profile->pages.at[i].deltas[kind], text_utf8(name),
			 { scale * change.value, scale * change.low, scale * change.high },
			 next++->significant);
	}
	for (size_t i = 0; i < state->count; i++)
		vec_free(&by_subject[i]);
}

/*
 * Warns of the events that never counted, or the phases that were never entered. Warnings with the
 * same code replace each other, so one warning lists all names.
 */
static void warn_of_unseen_meters(struct profile *profile, enum meter kind, const char *code,
				  const char *problem, const char *hint)
{
	AUTO_FREE char *names = NULL;

	vec_each(meter, &profile->meters[kind]) {
		if (meter->seen)
			continue;

		AUTO_FREE char *before = names;

		names = xasprintf("%s%s\"%s\"", before ?: "", before ? ", " : "", meter->name);
	}
	if (names)
		warning_add(&profile->head.warnings, code, hint, "%s %s", names, problem);
}

void event_deltas_compute(const struct experiment *experiment, const struct sampler *sampler,
			  size_t count, const uint32_t *subjects, struct profile *profile)
{
	const struct meters *meters = &experiment->session.meters;
	struct delta_state state = { experiment, sampler, count, subjects, .profile = profile };

	vec_each(event, &meters->events.list) {
		add_next_meter(&state, METER_EVENT, event->name, event->counted);
		if (event->multiplexed)
			warning_add(&profile->head.warnings, "multiplexed",
				    "count fewer events at once",
				    "there are more events than counters, so counts are estimates");
	}
	vec_each(phase, &meters->phases.list)
		add_next_meter(&state, METER_PHASE, phase->name, phase->called);
	if (meters->phases.list.count)
		add_next_meter(&state, METER_PHASE, REST_PHASE, true);
	warn_of_unseen_meters(profile, METER_EVENT, "never_counted", "opened, but never counted",
			      "the call may not cause it, or this machine may not count it; events "
			      "in the kernel count only with the suffix :k or :uk");
	warn_of_unseen_meters(profile, METER_PHASE, "never_called",
			      "was never entered during the call",
			      "it may be inlined there, or run on another thread");
}

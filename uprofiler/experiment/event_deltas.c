#include "experiment/event_deltas.h"

#include <math.h>

#include "util/text.h"

#define REST "(rest)"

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

	return meters->readings.count - !meters->phases.list.count;
}

struct judge {
	const struct experiment *experiment;
	const struct sampler *sampler;
	size_t count; /* of its subjects */
	const uint32_t *subjects;
	struct profile *profile;
	size_t reading; /* the next */
};

static void judge_next(struct judge *judge, enum meter kind, const char *name, bool seen)
{
	struct profile *profile = judge->profile;
	AUTO_FREE sample_list *by_subject = xcalloc(judge->count, sizeof(*by_subject));
	AUTO_FREE struct comparison *comparisons = xcalloc(judge->count, sizeof(*comparisons));
	const struct comparison *next = comparisons;
	VEC(sample_list) samples AUTO_VEC = { 0 };
	sample_list controls AUTO_VEC = { 0 };

	sampler_collect_reading(judge->sampler, judge->reading++, by_subject, &controls);
	for (size_t i = 0; i < profile->pages.count; i++) {
		if (judge->subjects[i] != SUBJECT_CONTROL)
			vec_append(&samples, by_subject[judge->subjects[i]]);
	}

	struct estimate baseline = compare_time_ns(&controls);
	double unit =
		kind == METER_PHASE ? profile->method.baseline_ns.value : fmax(baseline.value, 1);
	double scale = kind == METER_PHASE ? 1 : unit;

	compare_subjects_in(unit, samples.at, samples.count, &controls,
			    experiment_direction(judge->experiment), comparisons);
	vec_push(&profile->meters[kind], text_utf8(name), baseline, seen);
	for (size_t i = 0; i < profile->pages.count && seen; i++) {
		if (judge->subjects[i] == SUBJECT_CONTROL)
			continue;

		struct estimate change = next->change;

		vec_push(&profile->pages.at[i].effects[kind], text_utf8(name),
			 { scale * change.value, scale * change.low, scale * change.high },
			 next++->significant);
	}
	for (size_t i = 0; i < judge->count; i++)
		vec_free(&by_subject[i]);
}

/* Warnings with one code replace each other, so this one lists all names. */
static void warn_of_unseen(struct profile *profile, enum meter kind, const char *code,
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
	struct judge judge = { experiment, sampler, count, subjects, .profile = profile };

	vec_each(event, &meters->events.list) {
		judge_next(&judge, METER_EVENT, event->name, event->counted);
		if (event->multiplexed)
			warning_add(&profile->head.warnings, "multiplexed",
				    "count fewer events at once",
				    "there are more events than counters, so counts are estimates");
	}
	vec_each(phase, &meters->phases.list)
		judge_next(&judge, METER_PHASE, phase->name, phase->called);
	if (meters->phases.list.count)
		judge_next(&judge, METER_PHASE, REST, true);
	warn_of_unseen(profile, METER_EVENT, "never_counted", "opened, but never counted",
		       "the call may not cause it, or this machine may not count it; the kernel's "
		       "events count only under :k or :uk");
	warn_of_unseen(profile, METER_PHASE, "never_called", "was never entered during the call",
		       "it may be inlined there, or run on another thread");
}

#include "commands/counters/measure.h"

#include <math.h>
#include <sys/param.h>

#include "commands/counters/model_recommend.h"
#include "regulator/calibration_load.h"
#include "regulator/event_counter.h"
#include "stats/summary.h"
#include "stress/stressor_set.h"
#include "util/page.h"
#include "util/parse.h"
#include "util/signals.h"

/* Every PMU has room for so many, beside a watchdog. */
#define BATCH 3U
#define USUAL_SAMPLES 3
#define CACHED_BYTES 4096U
#define CACHED_LAPS 16384

struct batch {
	struct event_row *rows;
	size_t count;
	struct odometer odometers[BATCH];
};

static void batch_deinit(struct batch *batch)
{
	for (size_t i = 0; i < BATCH; i++)
		odometer_deinit(&batch->odometers[i]);
}

static void add_row(struct rating *rating, const struct pmu_event *event)
{
	struct event_row row = { .event = *event };

	vec_each(other, &rating->rows) {
		if (strcmp(other->event.name, event->name) == 0)
			return;
	}
	for (int op = 0; op < RATING_OPS; op++)
		row.ratios[op] = (struct estimate){ NAN, NAN, NAN };
	vec_append(&rating->rows, row);
}

static struct error *add_named(struct rating *rating, const char *name)
{
	struct pmu_event event;

	TRY(pmu_find(name, &event));
	add_row(rating, &event);
	return NULL;
}

static struct error *list_events(const struct counters_spec *spec, const struct model *own,
				 struct rating *rating)
{
	const char *list = spec->events;
	enum pmu_vendor vendor = pmu_vendor_here();

	for (const struct pmu_name *known = pmu_names; !spec->events && known->name; known++) {
		/* On Arm the kernel's general names stand for events that are listed anyway. */
		if (known->candidate &&
		    (known->vendor ? known->vendor == vendor : vendor != PMU_ARM))
			TRY(add_named(rating, known->name));
	}
	while (list) {
		AUTO_FREE char *name = parse_next_name(&list);

		TRY(add_named(rating, name));
	}
	for (size_t i = 0; i < own->count; i++)
		add_row(rating, &own->terms[i].event);
	return NULL;
}

static struct error *open_row(struct odometer *odometer, const struct event_row *row, int cpu)
{
	return odometer_add(odometer, &(struct model){ MODEL_OWN, 1, { { 1, row->event } }, 1 },
			    ODOMETER_SELF, cpu);
}

/* Fails unless one of the events can be opened. */
static struct error *check_rows(const struct rating *rating, int cpu)
{
	struct error *error = NULL;

	vec_each(row, &rating->rows) {
		CLEANUP(odometer_deinit) struct odometer odometer = { 0 };

		error_free(error);
		error = open_row(&odometer, row, cpu);
		if (!error)
			return NULL;
	}
	if (error && error->cause == CAUSE_NO_COUNTER)
		return error_reword(error,
				    "this machine has no hardware counters for memory traffic");
	return error;
}

/* Sets each event's count for one line. */
static struct error *count_laps(struct batch *batch, const struct exercise *exercise,
				enum kprofiler_op op, uint64_t bytes, uint64_t laps,
				double ratios[BATCH])
{
	for (size_t i = 0; i < batch->count; i++) {
		TRY(odometer_read(&batch->odometers[i]));
		batch->odometers[i].total = 0;
	}

	uint64_t lines = exercise_laps(exercise, op, bytes, laps);

	for (size_t i = 0; i < batch->count; i++) {
		TRY(odometer_read(&batch->odometers[i]));
		ratios[i] = batch->odometers[i].total / (double)lines;
		batch->rows[i].available |= ratios[i] > 0;
	}
	return signals_check();
}

static struct error *count_op(struct batch *batch, const struct exercise *exercise,
			      enum kprofiler_op op, uint64_t bytes, size_t samples)
{
	AUTO_FREE double *all = xcalloc(BATCH * samples, sizeof(*all));
	double ratios[BATCH];

	/* This lap writes back what the operation before has left in the caches. */
	exercise_laps(exercise, op, bytes, 1);
	for (size_t sample = 0; sample < samples; sample++) {
		TRY(count_laps(batch, exercise, op, bytes, 1, ratios));
		for (size_t i = 0; i < batch->count; i++)
			all[i * samples + sample] = ratios[i];
	}
	for (size_t i = 0; i < batch->count; i++) {
		double *own = all + i * samples, median = summary_median(own, samples);

		batch->rows[i].ratios[op] = (struct estimate){ median, own[0], own[samples - 1] };
	}
	return NULL;
}

static struct error *count_batch(const struct counters_spec *spec, struct rating *rating,
				 size_t first, const struct exercise *exercise, int cpu)
{
	CLEANUP(batch_deinit)
	struct batch batch = { rating->rows.at + first,
			       .count = MIN(BATCH, rating->rows.count - first) };
	double ratios[BATCH];

	for (size_t i = 0; i < batch.count; i++)
		error_free(open_row(&batch.odometers[i], &batch.rows[i], cpu));
	for (int op = 0; op < RATING_OPS; op++) {
		struct error *lack = access_check_op(op, walk_widest_vectors());

		spec->announce(spec->context, first / BATCH * RATING_OPS + (size_t)op,
			       howmany(rating->rows.count, BATCH) * RATING_OPS);
		error_free(lack);
		if (!lack)
			TRY(count_op(&batch, exercise, op, spec->bytes,
				     spec->samples ?: USUAL_SAMPLES));
	}
	TRY(count_laps(&batch, exercise, KPROFILER_OP_MODIFY, CACHED_BYTES, CACHED_LAPS, ratios));
	for (size_t i = 0; i < batch.count; i++)
		batch.rows[i].cached_ratio = ratios[i];
	return NULL;
}

static void rating_deinit(struct rating *rating)
{
	vec_free(&rating->rows);
}

static struct error *rate_core(const struct counters_spec *spec, const struct model *own,
			       const struct core *core, struct counters_result *result)
{
	CLEANUP(rating_deinit) struct rating rating = { .write_weight = spec->write_weight };
	CLEANUP(exercise_deinit) struct exercise exercise = { 0 };
	bool counts = false;

	TRY(list_events(spec, own, &rating));
	TRY(check_rows(&rating, core->cpu));
	TRY(exercise_init(&exercise, core->cpu, spec->bytes));
	buffer_touch(&exercise.buffer);
	for (size_t first = 0; first < rating.rows.count; first += BATCH)
		TRY(count_batch(spec, &rating, first, &exercise, core->cpu));
	vec_each(row, &rating.rows)
		counts |= row->available;
	if (!counts)
		return error_new(STATUS_MACHINE, MODEL_OTHER_SOURCES,
				 "none of the events counts anything on core %d", core->cpu);
	if (spec->bytes < 2 * core_last_cache_bytes(core))
		warning_add(&result->head.warnings, "fits_cache", "leave --size out",
			    "much of the buffer stays in the cache, and never reaches memory");
	advice_give(&rating, core, model_family_here(core), own->count ? own : NULL, result);
	return NULL;
}

struct error *counters_run(const struct counters_spec *given, struct counters_result *result)
{
	struct counters_spec spec = *given;
	struct cpus cpus = { .threads = spec.cpus };
	VEC(struct core) cores AUTO_VEC = { 0 };
	struct model own = { 0 };

	if (spec.model)
		TRY(model_parse(spec.model, false, &own));
	TRY(cpus_choose(&cpus, CPU_ANY, CPU_ANY));

	cpu_list listed AUTO_VEC = cpus_list(CPU_COUNT(&spec.cpus) ? &spec.cpus : &cpus.inherited);

	vec_each(cpu, &listed) {
		struct core core = core_read(CORES_DEVICES, *cpu);
		bool wanted = true;

		vec_each(other, &cores)
			wanted &= CPU_COUNT(&spec.cpus) || !cores_are_alike(other, &core);
		if (wanted)
			vec_append(&cores, core);
		spec.bytes = given->bytes ? page_ceil(given->bytes) :
					    MAX(spec.bytes, crew_usual_bytes(*cpu, 1));
	}
	TRY(memory_check_room(spec.bytes, "the buffer"));
	machine_record_init_monotonic(&result->head.machine);
	result->size_bytes = (int64_t)spec.bytes;
	result->write_weight = spec.write_weight;
	result->statistic = xstrdup("median, between the least and the most");
	vec_each(core, &cores)
		TRY(rate_core(&spec, &own, core, result));
	result->head.complete = true;
	return NULL;
}

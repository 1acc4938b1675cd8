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

/* How many events are counted at once. Every PMU has this many counters beside a watchdog's. */
#define BATCH 3U
#define DEFAULT_SAMPLES 3
/* A buffer that fits the L1 cache, to find events that also count cache hits. */
#define CACHED_BYTES 4096U
#define CACHED_ITERATIONS 16384

struct batch {
	struct event_row *rows;
	size_t count;
	struct event_counter counters[BATCH];
};

static void batch_deinit(struct batch *batch)
{
	for (size_t i = 0; i < BATCH; i++)
		event_counter_deinit(&batch->counters[i]);
}

static void add_row(struct event_accuracy *accuracy, const struct pmu_event *event)
{
	struct event_row row = { .event = *event };

	vec_each(other, &accuracy->rows) {
		if (strcmp(other->event.name, event->name) == 0)
			return;
	}
	for (int op = 0; op < EVENT_ACCURACY_OPS; op++)
		row.ratios[op] = (struct estimate){ NAN, NAN, NAN };
	vec_append(&accuracy->rows, row);
}

static struct error *add_named(struct event_accuracy *accuracy, const char *name)
{
	struct pmu_event event;

	TRY(pmu_find(name, &event));
	add_row(accuracy, &event);
	return NULL;
}

static struct error *add_family_events(struct event_accuracy *accuracy,
				       const struct model_family *family)
{
	for (const struct known_model *known = model_table; known->name; known++) {
		struct model model;

		if (!model_is_of(known, family))
			continue;
		TRY(model_parse(known->name, false, &model));
		for (size_t i = 0; i < model.count; i++)
			add_row(accuracy, &model.terms[i].event);
	}
	return NULL;
}

static struct error *list_events(const struct counters_spec *spec, const struct model *user_model,
				 const struct core *core, struct event_accuracy *accuracy)
{
	const char *list = spec->events;
	enum pmu_vendor vendor = pmu_vendor_here();

	for (const struct pmu_name *known = pmu_names; !spec->events && known->name; known++) {
		/* On Arm, the kernel's generic events only duplicate other listed events. */
		if (known->candidate &&
		    (known->vendor ? known->vendor == vendor : vendor != PMU_ARM))
			TRY(add_named(accuracy, known->name));
	}
	if (!spec->events)
		TRY(add_family_events(accuracy, model_family_here(core)));
	while (list) {
		AUTO_FREE char *name = parse_next_name(&list);

		TRY(add_named(accuracy, name));
	}
	for (size_t i = 0; i < user_model->count; i++)
		add_row(accuracy, &user_model->terms[i].event);
	return NULL;
}

static struct error *open_row(struct event_counter *counter, const struct event_row *row, int cpu)
{
	return event_counter_add(counter,
				 &(struct model){ MODEL_OWN, 1, { { 1, row->event } }, .scale = 1 },
				 EVENT_COUNTER_SELF, cpu);
}

/* Fails unless one of the events can be opened. */
static struct error *check_rows(const struct event_accuracy *accuracy, int cpu)
{
	struct error *error = NULL;

	vec_each(row, &accuracy->rows) {
		CLEANUP(event_counter_deinit) struct event_counter counter = { 0 };

		error_free(error);
		error = open_row(&counter, row, cpu);
		if (!error)
			return NULL;
	}
	if (error && error->cause == CAUSE_NO_COUNTER)
		return error_reword(error,
				    "this machine has no hardware counters for memory traffic");
	return error;
}

/* Runs @op, and stores each event's count per cache line in @ratios. */
static struct error *count_iterations(struct batch *batch, const struct calibration_load *load,
				      enum kprofiler_op op, uint64_t bytes, uint64_t iterations,
				      double ratios[BATCH])
{
	for (size_t i = 0; i < batch->count; i++) {
		TRY(event_counter_read(&batch->counters[i]));
		batch->counters[i].total = 0;
	}

	uint64_t lines = calibration_load_iterate(load, op, bytes, iterations);

	for (size_t i = 0; i < batch->count; i++) {
		TRY(event_counter_read(&batch->counters[i]));
		ratios[i] = batch->counters[i].total / (double)lines;
		batch->rows[i].available |= ratios[i] > 0;
	}
	return signals_check();
}

static struct error *count_op(struct batch *batch, const struct calibration_load *load,
			      enum kprofiler_op op, uint64_t bytes, size_t samples)
{
	AUTO_FREE double *all = xcalloc(BATCH * samples, sizeof(*all));
	double ratios[BATCH];

	/* An uncounted iteration writes back what the previous operation left in the caches. */
	calibration_load_iterate(load, op, bytes, 1);
	for (size_t sample = 0; sample < samples; sample++) {
		TRY(count_iterations(batch, load, op, bytes, 1, ratios));
		for (size_t i = 0; i < batch->count; i++)
			all[i * samples + sample] = ratios[i];
	}
	for (size_t i = 0; i < batch->count; i++) {
		double *values = all + i * samples, median = summary_median(values, samples);

		batch->rows[i].ratios[op] =
			(struct estimate){ median, values[0], values[samples - 1] };
	}
	return NULL;
}

static struct error *count_batch(const struct counters_spec *spec, struct event_accuracy *accuracy,
				 size_t first, const struct calibration_load *load, int cpu)
{
	CLEANUP(batch_deinit)
	struct batch batch = { accuracy->rows.at + first,
			       .count = MIN(BATCH, accuracy->rows.count - first) };
	double ratios[BATCH];

	for (size_t i = 0; i < batch.count; i++)
		error_free(open_row(&batch.counters[i], &batch.rows[i], cpu));
	for (int op = 0; op < EVENT_ACCURACY_OPS; op++) {
		struct error *unsupported = access_check_op(op, walk_widest_vectors());

		spec->progress(spec->context, first / BATCH * EVENT_ACCURACY_OPS + (size_t)op,
			       howmany(accuracy->rows.count, BATCH) * EVENT_ACCURACY_OPS);
		error_free(unsupported);
		if (!unsupported)
			TRY(count_op(&batch, load, op, spec->bytes,
				     spec->samples ?: DEFAULT_SAMPLES));
	}
	TRY(count_iterations(&batch, load, KPROFILER_OP_MODIFY, CACHED_BYTES, CACHED_ITERATIONS,
			     ratios));
	for (size_t i = 0; i < batch.count; i++)
		batch.rows[i].cached_ratio = ratios[i];
	return NULL;
}

static void event_accuracy_deinit(struct event_accuracy *accuracy)
{
	vec_free(&accuracy->rows);
}

static struct error *measure_core(const struct counters_spec *spec, const struct model *user_model,
				  const struct core *core, struct counters_result *result)
{
	CLEANUP(event_accuracy_deinit)
	struct event_accuracy accuracy = { .write_weight = spec->write_weight };
	CLEANUP(calibration_load_deinit) struct calibration_load load = { 0 };
	bool counts = false;

	TRY(list_events(spec, user_model, core, &accuracy));
	TRY(check_rows(&accuracy, core->cpu));
	TRY(calibration_load_init(&load, core->cpu, spec->bytes));
	buffer_touch(&load.buffer);
	for (size_t first = 0; first < accuracy.rows.count; first += BATCH)
		TRY(count_batch(spec, &accuracy, first, &load, core->cpu));
	vec_each(row, &accuracy.rows)
		counts |= row->available;
	if (!counts)
		return error_new(STATUS_MACHINE, MODEL_OTHER_SOURCES,
				 "none of the events counts anything on core %d", core->cpu);
	if (spec->bytes < 2 * core_last_cache_bytes(core))
		warning_add(&result->head.warnings, "fits_cache",
			    "give a larger --size; its default shrinks to fit the available memory",
			    "much of the buffer stays in the cache, and never reaches memory");
	model_recommend(&accuracy, core, model_family_here(core),
			user_model->count ? user_model : NULL, result);
	return NULL;
}

struct error *counters_run(const struct counters_spec *given, struct counters_result *result)
{
	struct counters_spec spec = *given;
	struct cpus cpus = { .threads = spec.cpus };
	VEC(struct core) cores AUTO_VEC = { 0 };
	struct model user_model = { 0 };

	if (spec.model)
		TRY(model_parse(spec.model, false, &user_model));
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
					    MAX(spec.bytes, stressor_set_default_bytes(*cpu, 1));
	}
	TRY(memory_check_available(spec.bytes, "the buffer"));
	machine_record_init_monotonic(&result->head.machine);
	result->size_bytes = (int64_t)spec.bytes;
	result->write_weight = spec.write_weight;
	result->statistic = xstrdup("median, between the least and the most");
	vec_each(core, &cores)
		TRY(measure_core(&spec, &user_model, core, result));
	result_warn_of_quota(&result->head.warnings);
	result->head.complete = true;
	return NULL;
}

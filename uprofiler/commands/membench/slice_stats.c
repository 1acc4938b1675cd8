#include "commands/membench/slice_stats.h"

#include <math.h>

#include "stats/summary.h"
#include "util/clock.h"
#include "util/text.h"

/*
 * Disturbed slices are discarded until wanted + SPARE_SLICES have been, and after that they count.
 * The constant lets even a point with few slices outlast a short burst of other work.
 */
#define SPARE_SLICES 20

void readings_init(struct readings *readings, size_t workers, size_t events, uint64_t wanted,
		   double ns_per_tick)
{
	*readings = (struct readings){ workers,
				       events,
				       wanted,
				       .ns_per_tick = ns_per_tick,
				       .lines = xcalloc(workers, sizeof(double)),
				       .counts = xcalloc(workers * events + 1, sizeof(double)) };
}

void readings_deinit(struct readings *readings)
{
	vec_free(&readings->lines_per_ns);
	free(readings->lines);
	free(readings->counts);
}

struct error *readings_add(struct readings *readings, struct engine_batch *batch)
{
	const struct kprofiler_tally *tally = batch->tallies;

	for (uint32_t slice = 0; slice < batch->slices; slice++) {
		bool accepted = !batch->disturbed[slice] ||
				readings->dropped_slices >= readings->wanted + SPARE_SLICES;

		readings->slices += accepted;
		readings->dropped_slices += !accepted;
		readings->disturbed_slices += accepted && batch->disturbed[slice];
		for (size_t worker = 0; worker < readings->workers; worker++, tally++) {
			double ns = fmax((double)tally->ticks, 1) * readings->ns_per_tick;

			readings->lines[worker] += (double)(tally->lines + tally->untimed_lines);
			if (accepted)
				vec_push(&readings->lines_per_ns,
					 (float)((double)tally->lines / ns));
		}
	}
	for (size_t worker = 0; worker < readings->workers; worker++) {
		struct perf_counters *events = &batch->workers[worker].events;

		TRY(perf_counters_read(events, &readings->counts[worker * readings->events]));
		perf_counters_close(events);
	}
	return NULL;
}

/* Returns the statistics of the total rate of the @chosen workers, in lines per nanosecond. */
static struct figure summarize(const struct readings *readings, const bool *chosen)
{
	size_t count = readings->slices;
	AUTO_FREE double *rates = xcalloc(count, sizeof(*rates));

	for (size_t i = 0; i < readings->lines_per_ns.count; i++) {
		if (chosen[i % readings->workers])
			rates[i / readings->workers] += readings->lines_per_ns.at[i];
	}

	double margin = summary_batch_margin(rates, count), median = summary_median(rates, count);
	double p95 = summary_quantile(rates, count, 0.05), worst = rates[0];

	if (isnan(margin))
		return (struct figure){ { median, NAN, NAN }, p95, worst };
	return (struct figure){ { median, fmax(median - margin, worst),
				  fmin(median + margin, rates[count - 1]) },
				p95,
				worst };
}

struct figure readings_bandwidth(const struct readings *readings, const bool *chosen,
				 uint64_t line_bytes)
{
	struct figure rate = summarize(readings, chosen);
	double scale = (double)(line_bytes * NS_PER_S);

	return (struct figure){ { scale * rate.median.value, scale * rate.median.low,
				  scale * rate.median.high },
				scale * rate.p95,
				scale * rate.worst };
}

struct figure readings_latency(const struct readings *readings, const bool *chosen)
{
	struct figure rate = summarize(readings, chosen);

	return (struct figure){ { 1 / rate.median.value, 1 / rate.median.high,
				  1 / rate.median.low },
				1 / rate.p95,
				1 / rate.worst };
}

void readings_describe_events(const struct readings *readings, size_t worker,
			      const struct perf_counters *events, int cpu,
			      struct bench_record *point)
{
	for (size_t i = 0; i < readings->events; i++) {
		double count = readings->counts[worker * readings->events + i];

		vec_push(&point->events, text_utf8(events->list.at[i].name), cpu, count,
			 count / readings->lines[worker]);
	}
}

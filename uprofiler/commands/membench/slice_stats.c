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

void slice_stats_init(struct slice_stats *slice_stats, size_t workers, size_t events,
		      uint64_t wanted, double ns_per_tick)
{
	*slice_stats =
		(struct slice_stats){ workers,
				      events,
				      wanted,
				      .ns_per_tick = ns_per_tick,
				      .lines = xcalloc(workers, sizeof(double)),
				      .counts = xcalloc(workers * events + 1, sizeof(double)) };
}

void slice_stats_deinit(struct slice_stats *slice_stats)
{
	vec_free(&slice_stats->lines_per_ns);
	free(slice_stats->lines);
	free(slice_stats->counts);
}

struct error *slice_stats_add(struct slice_stats *slice_stats, struct engine_batch *batch)
{
	const struct kprofiler_tally *tally = batch->tallies;

	for (uint32_t slice = 0; slice < batch->slices; slice++) {
		bool accepted = !batch->disturbed[slice] ||
				slice_stats->dropped_slices >= slice_stats->wanted + SPARE_SLICES;

		slice_stats->slices += accepted;
		slice_stats->dropped_slices += !accepted;
		slice_stats->disturbed_slices += accepted && batch->disturbed[slice];
		for (size_t worker = 0; worker < slice_stats->workers; worker++, tally++) {
			double ns = fmax((double)tally->ticks, 1) * slice_stats->ns_per_tick;

			slice_stats->lines[worker] += (double)(tally->lines + tally->untimed_lines);
			if (accepted)
				vec_push(&slice_stats->lines_per_ns,
					 (float)((double)tally->lines / ns));
		}
	}
	for (size_t worker = 0; worker < slice_stats->workers; worker++) {
		struct perf_counters *events = &batch->workers[worker].events;

		TRY(perf_counters_read(events, &slice_stats->counts[worker * slice_stats->events]));
		perf_counters_close(events);
	}
	return NULL;
}

/* Returns the statistics of the total rate of the @chosen workers, in lines per nanosecond. */
static struct figure summarize(const struct slice_stats *slice_stats, const bool *chosen)
{
	size_t count = slice_stats->slices;
	AUTO_FREE double *rates = xcalloc(count, sizeof(*rates));

	for (size_t i = 0; i < slice_stats->lines_per_ns.count; i++) {
		if (chosen[i % slice_stats->workers])
			rates[i / slice_stats->workers] += slice_stats->lines_per_ns.at[i];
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

struct figure slice_stats_bandwidth(const struct slice_stats *slice_stats, const bool *chosen,
				    uint64_t line_bytes)
{
	struct figure rate = summarize(slice_stats, chosen);
	double scale = (double)(line_bytes * NS_PER_S);

	return (struct figure){ { scale * rate.median.value, scale * rate.median.low,
				  scale * rate.median.high },
				scale * rate.p95,
				scale * rate.worst };
}

struct figure slice_stats_latency(const struct slice_stats *slice_stats, const bool *chosen)
{
	struct figure rate = summarize(slice_stats, chosen);

	return (struct figure){ { 1 / rate.median.value, 1 / rate.median.high,
				  1 / rate.median.low },
				1 / rate.p95,
				1 / rate.worst };
}

void slice_stats_describe_events(const struct slice_stats *slice_stats, size_t worker,
				 const struct perf_counters *events, int cpu,
				 struct bench_record *point)
{
	for (size_t i = 0; i < slice_stats->events; i++) {
		double count = slice_stats->counts[worker * slice_stats->events + i];

		vec_push(&point->events, text_utf8(events->list.at[i].name), cpu, count,
			 count / slice_stats->lines[worker]);
	}
}

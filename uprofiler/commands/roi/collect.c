#include "commands/roi/collect.h"

#include <math.h>
#include <sys/param.h>

#include "commands/roi/code_breakdown.h"
#include "commands/roi/estimate.h"

/* One thread's part of a region. */
struct thread_part {
	struct bbprof_tally stats; /* a copy, since the program may be running */
	size_t region;
	int64_t pid;
	struct span span;
	struct traffic_sums sums; /* as counted, before extrapolation */
	struct extrapolation extrapolation;
};

/*
 * Copies a thread's stats, and adds the time so far of an execution that has not ended. Such an
 * execution lasts until its process exited or, if that is not known, until it was last seen
 * running.
 */
static struct thread_part snapshot_thread(const struct region_stats *stats,
					  const struct collect_spec *spec)
{
	struct thread_part part = { .stats = *stats->shared,
				    .region = stats->region,
				    .pid = (int32_t)stats->process->pid & INT32_MAX };
	struct bbprof_tally *copy = &part.stats;

	if (copy->open_ns) {
		uint64_t end_ns = stats->process->ended_ns	?:
					  part.pid == spec->pid ? spec->now_ns :
								  stats->changed_ns;

		copy->last_ns = MAX(MIN(end_ns, spec->now_ns), copy->open_ns);
		*(copy->open_counted ? &copy->counted_ns : &copy->timed_ns) +=
			copy->last_ns - copy->open_ns;
		copy->timed += !copy->open_counted;
	}
	part.span = (struct span){ (double)copy->first_ns, (double)copy->last_ns };
	part.extrapolation = estimate_extrapolation(copy);
	return part;
}

/*
 * Sets the extrapolation of worker threads, which only join the executions of other threads. They
 * are counted whenever those are, so they get those threads' weighted mean scale and error.
 */
static void scale_workers(struct thread_part *parts, size_t count, size_t regions)
{
	AUTO_FREE struct {
		double counted, estimated, error;
	} *totals = xcalloc(regions + 1, sizeof(*totals));

	for (const struct thread_part *part = parts; part < parts + count; part++) {
		double counted = part->stats.executions ? (double)part->stats.counted : 0;

		if (!counted)
			continue;
		totals[part->region].counted += counted;
		totals[part->region].estimated += counted * part->extrapolation.scale;
		totals[part->region].error += counted * part->extrapolation.relative_error;
	}
	for (struct thread_part *part = parts; part < parts + count; part++) {
		double counted = totals[part->region].counted;

		if (!part->stats.executions && counted > 0)
			part->extrapolation =
				(struct extrapolation){ totals[part->region].estimated / counted,
							totals[part->region].error / counted };
	}
}

/*
 * Returns the estimated time of all executions, given that the counted ones took @counted_ns. The
 * others are assumed to take the mean time of the timed plain executions, if there are any.
 */
static double total_time_ns(const struct thread_part *part, double counted_ns)
{
	const struct bbprof_tally *stats = &part->stats;
	double others = (double)(stats->executions + stats->joins) - (double)stats->counted;

	if (!stats->timed)
		return counted_ns * part->extrapolation.scale;
	return counted_ns + (double)stats->timed_ns * fmax(others / (double)stats->timed, 1);
}

static void set_interval(struct traffic_record *record, double error_bytes)
{
	record->bytes_low = isnan(error_bytes) ? NAN : fmax(traffic_bytes(record) - error_bytes, 0);
	record->bytes_high = traffic_bytes(record) + error_bytes;
}

static struct traffic_record thread_record(const struct thread_part *part, const char *region,
					   double instruction_ns)
{
	const struct bbprof_tally *stats = &part->stats;
	double counted_ns = (double)stats->counted_ns, scale = part->extrapolation.scale;
	double joins = (double)stats->joins, calls = (double)stats->calls;
	struct traffic_record record = {
		.region = xstrdup(region),
		.pid = part->pid,
		.tid = (int32_t)stats->tid & INT32_MAX,
		.calls = calls,
		.counted_calls = stats->counted >= stats->executions ?
					 calls :
					 fmax((double)stats->counted - joins, 0),
		.raw_time_ns = total_time_ns(part, counted_ns),
		.time_ns = total_time_ns(
			part, estimate_plain_ns(counted_ns, &part->sums, instruction_ns)),
	};

	traffic_sums_add(&record.sums, &part->sums, scale);
	traffic_record_derive(&record);
	set_interval(&record, part->extrapolation.relative_error * traffic_bytes(&record));
	return record;
}

/* Returns the record of a region, and adds those of its threads and events to @traffic. */
static struct traffic_record region_record(const char *name, const struct thread_part *const *parts,
					   size_t count, const struct collect_spec *spec,
					   struct traffic_result *traffic)
{
	struct traffic_record region = { .name = xstrdup(name),
					 .threads = (int64_t)count,
					 .memory_share = NAN };
	VEC(struct span) spans AUTO_VEC = { 0 };
	double error_bytes = 0, events[BBPROF_MOST_EVENTS] = { 0 };

	for (size_t i = 0; i < count; i++) {
		const struct thread_part *part = parts[i];
		struct traffic_record thread = thread_record(part, name, spec->instruction_ns);

		vec_append(&traffic->lists[BREAKDOWN_THREAD], thread);
		traffic_sums_add(&region.sums, &thread.sums, 1);
		region.calls += thread.calls;
		region.counted_calls += thread.counted_calls;
		region.thread_time_ns += thread.time_ns;
		/* Workers are sampled together, so their errors are correlated and add linearly. */
		error_bytes += thread.bytes_high - traffic_bytes(&thread);
		for (size_t event = 0; spec->events[event]; event++)
			events[event] +=
				(double)part->stats.events[event] * part->extrapolation.scale;
		if (!part->stats.executions)
			continue;
		region.time_ns += thread.time_ns;
		region.raw_time_ns += thread.raw_time_ns;
		vec_append(&spans, part->span);
	}

	double concurrency = estimate_concurrency(spans.at, spans.count);

	region.time_ns /= concurrency;
	region.raw_time_ns /= concurrency;
	traffic_record_derive(&region);
	set_interval(&region, error_bytes);
	/* A slot without a name counts the event before it on another type of core. */
	for (size_t event = 0; count && spec->events[event]; event++) {
		if (*spec->events[event])
			vec_push(&traffic->events, xstrdup(name), xstrdup(spec->events[event]),
				 NULL, 0);
		traffic->events.at[traffic->events.count - 1].count += events[event];
	}
	return region;
}

static int by_region(const void *left, const void *right)
{
	const struct thread_part *a = *(const struct thread_part *const *)left;
	const struct thread_part *b = *(const struct thread_part *const *)right;

	return ORDER(a->region, b->region) ?: ORDER(a, b);
}

static int by_bytes(const void *left, const void *right)
{
	const struct traffic_record *a = left, *b = right;

	return ORDER(traffic_bytes(b), traffic_bytes(a)) ?:
		       strcmp(a->region ?: "", b->region ?: "") ?:
		       strcmp(a->name ?: "", b->name ?: "")	?:
		       ORDER(a->block, b->block) ?:
						   ORDER(a->tid, b->tid);
}

/* Adds each counter block to every region that was open for it, and to @code if that is given. */
static void sum_counter_blocks(const struct segment *segment, struct thread_part *parts,
			       struct code_breakdown *code)
{
	vec_each(counter_block, &segment->counter_blocks) {
		struct traffic_sums sums = code_breakdown_sum(segment, counter_block);

		vec_each(index, &counter_block->region_stats) {
			struct thread_part *part = &parts[*index];

			traffic_sums_add(&part->sums, &sums, 1);
			if (code)
				code_breakdown_add(code, counter_block, part->region,
						   part->extrapolation.scale);
		}
	}
}

void traffic_collect(const struct segment *segment, const struct collect_spec *spec,
		     struct traffic_result *traffic)
{
	size_t count = segment->region_stats.count;
	AUTO_FREE struct thread_part *parts = xcalloc(count + 1, sizeof(*parts));
	AUTO_FREE const struct thread_part **sorted = xcalloc(count + 1, sizeof(*sorted));
	CLEANUP(code_breakdown_deinit) struct code_breakdown code = { .segment = segment };

	for (size_t i = 0; i < count; i++) {
		parts[i] = snapshot_thread(&segment->region_stats.at[i], spec);
		sorted[i] = &parts[i];
	}
	scale_workers(parts, count, segment->regions.count);
	sum_counter_blocks(segment, parts, spec->by_code ? &code : NULL);
	qsort(sorted, count, sizeof(*sorted), by_region);
	for (size_t region = 0, first = 0, end = 0; region < segment->regions.count; region++) {
		for (first = end; end < count && sorted[end]->region == region;)
			end++;

		struct traffic_record record = region_record(
			segment->regions.at[region], sorted + first, end - first, spec, traffic);

		vec_append(&traffic->lists[BREAKDOWN_REGION], record);
	}
	code_breakdown_list(&code, traffic);
	for (int by = 0; by < BREAKDOWNS; by++)
		vec_sort(&traffic->lists[by], by_bytes);
}

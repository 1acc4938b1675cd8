#include "commands/roi/collect.h"

#include <math.h>
#include <sys/param.h>

#include "commands/roi/code_breakdown.h"
#include "commands/roi/estimate.h"

/* One region on one thread. */
struct share {
	struct bbprof_tally stats; /* a copy, since the program may be running */
	size_t region;
	int64_t pid;
	struct span span;
	struct traffic_sums sums; /* as counted */
	struct extrapolation extrapolation;
};

/* Gives an execution that is still under way its time so far. */
static struct share take_share(const struct region_stats *stats, const struct collect_spec *spec)
{
	struct share share = { .stats = *stats->shared,
			       .region = stats->region,
			       .pid = (int32_t)stats->process->pid & INT32_MAX };
	struct bbprof_tally *own = &share.stats;

	if (own->open_ns) {
		uint64_t end_ns = stats->process->ended_ns	 ?:
					  share.pid == spec->pid ? spec->now_ns :
								   stats->changed_ns;

		own->last_ns = MAX(MIN(end_ns, spec->now_ns), own->open_ns);
		*(own->open_counted ? &own->counted_ns : &own->timed_ns) +=
			own->last_ns - own->open_ns;
		own->timed += !own->open_counted;
	}
	share.span = (struct span){ (double)own->first_ns, (double)own->last_ns };
	share.extrapolation = estimate_extrapolation(own);
	return share;
}

/* A thread that only works for others is sampled as they are. */
static void scale_workers(struct share *shares, size_t count, size_t regions)
{
	AUTO_FREE struct {
		double counted, estimated, error;
	} *alloc_map = xcalloc(regions + 1, sizeof(*alloc_map));

	for (const struct share *share = shares; share < shares + count; share++) {
		double counted = share->stats.executions ? (double)share->stats.counted : 0;

		if (!counted)
			continue;
		alloc_map[share->region].counted += counted;
		alloc_map[share->region].estimated += counted * share->extrapolation.scale;
		alloc_map[share->region].error += counted * share->extrapolation.relative_error;
	}
	for (struct share *share = shares; share < shares + count; share++) {
		double counted = alloc_map[share->region].counted;

		if (!share->stats.executions && counted > 0)
			share->extrapolation =
				(struct extrapolation){ alloc_map[share->region].estimated /
								counted,
							alloc_map[share->region].error / counted };
	}
}

/* Executions that ran plain code and were timed stand for all that were not counted. */
static double whole_time_ns(const struct share *share, double counted_ns)
{
	const struct bbprof_tally *stats = &share->stats;
	double others = (double)(stats->executions + stats->joins) - (double)stats->counted;

	if (!stats->timed)
		return counted_ns * share->extrapolation.scale;
	return counted_ns + (double)stats->timed_ns * fmax(others / (double)stats->timed, 1);
}

static void set_bounds(struct traffic_record *record, double error_bytes)
{
	record->bytes_low = isnan(error_bytes) ? NAN : fmax(traffic_bytes(record) - error_bytes, 0);
	record->bytes_high = traffic_bytes(record) + error_bytes;
}

static struct traffic_record thread_record(const struct share *share, const char *region,
					   double instruction_ns)
{
	const struct bbprof_tally *stats = &share->stats;
	double counted_ns = (double)stats->counted_ns, scale = share->extrapolation.scale;
	double joins = (double)stats->joins, calls = (double)stats->calls;
	struct traffic_record record = {
		.region = xstrdup(region),
		.pid = share->pid,
		.tid = (int32_t)stats->tid & INT32_MAX,
		.calls = calls,
		.counted_calls = stats->counted >= stats->executions ?
					 calls :
					 fmax((double)stats->counted - joins, 0),
		.raw_time_ns = whole_time_ns(share, counted_ns),
		.time_ns = whole_time_ns(
			share, estimate_plain_ns(counted_ns, &share->sums, instruction_ns)),
	};

	traffic_sums_add(&record.sums, &share->sums, scale);
	traffic_record_derive(&record);
	set_bounds(&record, share->extrapolation.relative_error * traffic_bytes(&record));
	return record;
}

/* Adds the records of its threads and of its events too. */
static struct traffic_record region_record(const char *name, const struct share *const *shares,
					   size_t count, const struct collect_spec *spec,
					   struct traffic_result *traffic)
{
	struct traffic_record region = { .name = xstrdup(name),
					 .threads = (int64_t)count,
					 .memory_share = NAN };
	VEC(struct span) spans AUTO_VEC = { 0 };
	double error_bytes = 0, events[BBPROF_MOST_EVENTS] = { 0 };

	for (size_t i = 0; i < count; i++) {
		const struct share *share = shares[i];
		struct traffic_record thread = thread_record(share, name, spec->instruction_ns);

		vec_append(&traffic->lists[BREAKDOWN_THREAD], thread);
		traffic_sums_add(&region.sums, &thread.sums, 1);
		region.calls += thread.calls;
		region.counted_calls += thread.counted_calls;
		region.thread_time_ns += thread.time_ns;
		/* Workers are sampled together, so their errors add up. */
		error_bytes += thread.bytes_high - traffic_bytes(&thread);
		for (size_t event = 0; spec->events[event]; event++)
			events[event] +=
				(double)share->stats.events[event] * share->extrapolation.scale;
		if (!share->stats.executions)
			continue;
		region.time_ns += thread.time_ns;
		region.raw_time_ns += thread.raw_time_ns;
		vec_append(&spans, share->span);
	}

	double concurrency = estimate_concurrency(spans.at, spans.count);

	region.time_ns /= concurrency;
	region.raw_time_ns /= concurrency;
	traffic_record_derive(&region);
	set_bounds(&region, error_bytes);
	for (size_t event = 0; count && spec->events[event]; event++)
		vec_push(&traffic->events, xstrdup(name), xstrdup(spec->events[event]), NULL,
			 events[event]);
	return region;
}

static int by_region(const void *left, const void *right)
{
	const struct share *a = *(const struct share *const *)left;
	const struct share *b = *(const struct share *const *)right;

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

static void count_counter_blocks(const struct segment *segment, struct share *shares,
				 struct code *code)
{
	vec_each(counter_block, &segment->counter_blocks) {
		struct traffic_sums sums = code_sum_counter_block(segment, counter_block);

		vec_each(index, &counter_block->region_stats) {
			struct share *share = &shares[*index];

			traffic_sums_add(&share->sums, &sums, 1);
			if (code)
				code_add_counter_block(code, counter_block, share->region,
						       share->extrapolation.scale);
		}
	}
}

void traffic_collect(const struct segment *segment, const struct collect_spec *spec,
		     struct traffic_result *traffic)
{
	size_t count = segment->region_stats.count;
	AUTO_FREE struct share *shares = xcalloc(count + 1, sizeof(*shares));
	AUTO_FREE const struct share **sorted = xcalloc(count + 1, sizeof(*sorted));
	CLEANUP(code_deinit) struct code code = { .segment = segment };

	for (size_t i = 0; i < count; i++) {
		shares[i] = take_share(&segment->region_stats.at[i], spec);
		sorted[i] = &shares[i];
	}
	scale_workers(shares, count, segment->regions.count);
	count_counter_blocks(segment, shares, spec->by_code ? &code : NULL);
	qsort(sorted, count, sizeof(*sorted), by_region);
	for (size_t region = 0, first = 0, end = 0; region < segment->regions.count; region++) {
		for (first = end; end < count && sorted[end]->region == region;)
			end++;

		struct traffic_record record = region_record(
			segment->regions.at[region], sorted + first, end - first, spec, traffic);

		vec_append(&traffic->lists[BREAKDOWN_REGION], record);
	}
	code_list(&code, traffic);
	for (int by = 0; by < BREAKDOWNS; by++)
		vec_sort(&traffic->lists[by], by_bytes);
}

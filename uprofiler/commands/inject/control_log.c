#include "commands/inject/control_log.h"

#include <math.h>

#define MAX_ENTRIES 400
#define MAX_SAMPLES 20000

static void add_to(struct log_entry *sum, const struct log_entry *entry)
{
	sum->span_ns += entry->span_ns;
	sum->count += entry->count;
	sum->intensity += entry->intensity;
	sum->rate += entry->rate;
	sum->runtime_ns += entry->runtime_ns;
	sum->alone_ns += entry->alone_ns;
	sum->calls += entry->calls;
	sum->late_calls += entry->late_calls;
}

static void halve(struct control_log *log)
{
	struct log_entry *entries = log->entries.at;

	log->entries.count /= 2;
	log->halvings++;
	for (size_t i = 0; i < log->entries.count; i++) {
		entries[i] = entries[2 * i];
		add_to(&entries[i], &entries[2 * i + 1]);
	}
}

static void reservoir_add(struct control_log *log, const struct log_entry *call)
{
	uint64_t slot = random_below(&log->random, log->total.calls);

	if (log->total.calls <= MAX_SAMPLES) {
		vec_push(&log->runtimes.times_ns, call->runtime_ns);
		vec_push(&log->ratios.times_ns, call->runtime_ns / call->alone_ns);
	} else if (slot < MAX_SAMPLES) {
		log->runtimes.times_ns.at[slot] = call->runtime_ns;
		log->ratios.times_ns.at[slot] = call->runtime_ns / call->alone_ns;
	}
}

void control_log_add(struct control_log *log, struct log_entry call)
{
	if (!(log->total.calls % (1ULL << log->halvings))) {
		if (log->entries.count == MAX_ENTRIES)
			halve(log);
		vec_push(&log->entries, 0);
	}
	add_to(&log->entries.at[log->entries.count - 1], &call);
	add_to(&log->total, &call);
	reservoir_add(log, &call);
}

struct intensity_point control_log_point(struct control_log *log, double quantile)
{
	const struct log_entry *total = &log->total;
	struct estimate ratio = intensity_samples_runtime_ns(&log->ratios, quantile);

	return (struct intensity_point){
		.stage = STAGE_STEER,
		.intensity = total->intensity / (double)total->calls,
		.target_per_s = NAN,
		.peak_per_s = NAN,
		.per_s = { 1e9 * total->count / total->span_ns, NAN, NAN },
		.runtime_ns = intensity_samples_runtime_ns(&log->runtimes, quantile),
		.slowdown = { ratio.value - 1, ratio.low - 1, ratio.high - 1 },
		.median_ns = intensity_samples_runtime_ns(&log->runtimes, 0.5).value,
		.kept = 1 - (double)total->late_calls / (double)total->calls,
		.runs = total->calls,
	};
}

void control_log_timeline(const struct control_log *log, double bound,
			  struct injection_result *injection)
{
	double time_ns = 0;

	vec_each(entry, &log->entries) {
		double calls = (double)entry->calls;

		time_ns += entry->span_ns;
		vec_push(&injection->timeline, time_ns, entry->intensity / calls,
			 entry->rate / calls, 1e9 * entry->count / entry->span_ns,
			 entry->runtime_ns / calls, (1 + bound) * entry->alone_ns / calls,
			 (int64_t)entry->calls, (int64_t)entry->late_calls);
	}
}

void control_log_deinit(struct control_log *log)
{
	vec_free(&log->entries);
	intensity_samples_deinit(&log->runtimes);
	intensity_samples_deinit(&log->ratios);
}

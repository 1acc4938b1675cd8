#include "commands/roi/result.h"

#include <math.h>

const char *const breakdown_names[] = { "region", "thread", "function", "block", NULL };

#define RECORD struct traffic_record
#define COUNTS                                                                           \
	OPTIONAL("calls", calls, WHOLE, NAN), REQUIRED("bytes_read", bytes_read, WHOLE), \
		REQUIRED("bytes_written", bytes_written, WHOLE)
#define TIMES                                                         \
	OPTIONAL("time_ns", time_ns, WHOLE, NAN),                     \
		OPTIONAL("bytes_per_s", bytes_per_s, WHOLE, NAN),     \
		OPTIONAL("raw_time_ns", raw_time_ns, WHOLE, NAN),     \
		OPTIONAL("counted_calls", counted_calls, WHOLE, NAN), \
		OPTIONAL("low_bytes", bytes_low, WHOLE, NAN),         \
		OPTIONAL("high_bytes", bytes_high, WHOLE, NAN)
#define DETAILS                                                                            \
	OPTIONAL("ops_per_byte", ops_per_byte, REAL, NAN),                                 \
		OPTIONAL("heap_bytes_read", sums.read[BBPROF_HEAP], WHOLE, NAN),           \
		OPTIONAL("heap_bytes_written", sums.written[BBPROF_HEAP], WHOLE, NAN),     \
		OPTIONAL("static_bytes_read", sums.read[BBPROF_STATIC], WHOLE, NAN),       \
		OPTIONAL("static_bytes_written", sums.written[BBPROF_STATIC], WHOLE, NAN), \
		OPTIONAL("stack_bytes_read", sums.read[BBPROF_STACK], WHOLE, NAN),         \
		OPTIONAL("stack_bytes_written", sums.written[BBPROF_STACK], WHOLE, NAN),   \
		OPTIONAL("instructions", sums.mix[BBPROF_MIX_INSTRUCTIONS], WHOLE, NAN),   \
		OPTIONAL("loads", sums.mix[BBPROF_MIX_LOADS], WHOLE, NAN),                 \
		OPTIONAL("stores", sums.mix[BBPROF_MIX_STORES], WHOLE, NAN),               \
		OPTIONAL("integer_ops", sums.mix[BBPROF_MIX_INTEGER], WHOLE, NAN),         \
		OPTIONAL("float_ops", sums.mix[BBPROF_MIX_FLOAT], WHOLE, NAN),             \
		OPTIONAL("branches", sums.mix[BBPROF_MIX_BRANCHES], WHOLE, NAN),           \
		OPTIONAL("added_instructions", sums.mix[BBPROF_MIX_ADDED], WHOLE, NAN),    \
		OPTIONAL("unseen_calls", sums.unseen_calls, WHOLE, NAN)
#define SOURCE                                                          \
	REQUIRED("region", region, TEXT), REQUIRED("name", name, TEXT), \
		OPTIONAL("file", file, TEXT, 0), OPTIONAL("line", line, COUNT, 0)

static const struct field region_schema[] = {
	REQUIRED("name", name, TEXT),
	OPTIONAL("threads", threads, COUNT, 1),
	COUNTS,
	TIMES,
	OPTIONAL("thread_time_ns", thread_time_ns, WHOLE, NAN),
	OPTIONAL("bound", bound, TEXT_OR_NULL, 0),
	OPTIONAL("memory_share", memory_share, REAL, NAN),
	DETAILS,
	{ 0 },
};

static const struct field thread_schema[] = {
	REQUIRED("region", region, TEXT),
	OPTIONAL("pid", pid, COUNT, 0),
	OPTIONAL("tid", tid, COUNT, 0),
	COUNTS,
	TIMES,
	DETAILS,
	{ 0 },
};

static const struct field function_schema[] = { SOURCE, COUNTS, DETAILS, { 0 } };
static const struct field block_schema[] = {
	SOURCE, OPTIONAL("block", block, COUNT, 0), COUNTS, DETAILS, { 0 },
};
#undef RECORD

#define RECORD struct traffic_count
static const struct field traffic_unseen_schema[] = {
	REQUIRED("region", region, TEXT),
	REQUIRED("name", name, TEXT),
	OPTIONAL("caller", caller, TEXT, 0),
	REQUIRED("calls", count, WHOLE),
	{ 0 },
};

static const struct field traffic_event_schema[] = {
	REQUIRED("region", region, TEXT),
	REQUIRED("name", name, TEXT),
	REQUIRED("count", count, WHOLE),
	{ 0 },
};
#undef RECORD

#define RECORD struct traffic_sample
static const struct field traffic_sample_schema[] = {
	REQUIRED("region", region, TEXT),
	REQUIRED("time_ns", time_ns, WHOLE),
	REQUIRED("bytes_per_s", bytes_per_s, WHOLE),
	{ 0 },
};
#undef RECORD

#define RECORD struct traffic_result
static const struct field traffic_schema[] = {
	RESULT_TARGET,
	RESULT_MACHINE,
	RESULT_WARNINGS,
	OPTIONAL("sample", period, COUNT, 1),
	OPTIONAL("seed", seed, COUNT, 0),
	OPTIONAL("exit_status", exit_status, COUNT, 0),
	OPTIONAL("runtime_ns", runtime_ns, WHOLE, NAN),
	OPTIONAL("membench", membench, TEXT_OR_NULL, 0),
	OPTIONAL("memory_bytes_per_s", memory_bytes_per_s, WHOLE, NAN),
	LIST("regions", lists[BREAKDOWN_REGION], region_schema, .required = true, .is_main = true,
	     .deinit = traffic_record_deinit),
	LIST("threads", lists[BREAKDOWN_THREAD], thread_schema, .deinit = traffic_record_deinit),
	LIST("functions", lists[BREAKDOWN_FUNCTION], function_schema,
	     .deinit = traffic_record_deinit),
	LIST("blocks", lists[BREAKDOWN_BLOCK], block_schema, .deinit = traffic_record_deinit),
	LIST("unseen", unseen, traffic_unseen_schema),
	LIST("events", events, traffic_event_schema),
	LIST("timeline", timeline, traffic_sample_schema),
	{ 0 },
};
#undef RECORD

const struct result_kind roi_kind = {
	.name = "roi",
	.bytes = sizeof(struct traffic_result),
	.schema = traffic_schema,
	.may_be_empty = true,
};

void traffic_sums_add(struct traffic_sums *sums, const struct traffic_sums *more, double scale)
{
	for (int place = 0; place < BBPROF_PLACES; place++) {
		sums->read[place] += scale * more->read[place];
		sums->written[place] += scale * more->written[place];
	}
	for (int kind = 0; kind < BBPROF_MIXES; kind++)
		sums->mix[kind] += scale * more->mix[kind];
	sums->unseen_calls += scale * more->unseen_calls;
}

double traffic_bytes(const struct traffic_record *record)
{
	return record->bytes_read + record->bytes_written;
}

void traffic_record_derive(struct traffic_record *record)
{
	const struct traffic_sums *sums = &record->sums;

	record->bytes_read = sums->read[BBPROF_HEAP] + sums->read[BBPROF_STATIC];
	record->bytes_written = sums->written[BBPROF_HEAP] + sums->written[BBPROF_STATIC];

	double bytes = traffic_bytes(record);
	double operations = sums->mix[BBPROF_MIX_INTEGER] + sums->mix[BBPROF_MIX_FLOAT];

	record->bytes_per_s = record->time_ns >= 1 ? bytes * 1e9 / record->time_ns : NAN;
	record->ops_per_byte = bytes > 0 ? operations / bytes : NAN;
}

void traffic_record_deinit(void *any_record)
{
	struct traffic_record *record = any_record;

	free(record->name);
	free(record->region);
	free(record->file);
	free(record->bound);
}

void traffic_count_deinit(struct traffic_count *note)
{
	schema_deinit(traffic_unseen_schema, note);
}

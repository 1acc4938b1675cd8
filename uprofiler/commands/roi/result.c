#include "commands/roi/result.h"

#include <math.h>

const char *const breakdown_names[] = { "region", "thread", "function", "block", NULL };
const char *const breakdown_keys[] = { "regions", "threads", "functions", "blocks", NULL };

#define RECORD struct traffic_result
const struct field traffic_schema[] = {
	OPTIONAL("sample", period, COUNT, 1),
	OPTIONAL("seed", seed, COUNT, 0),
	OPTIONAL("exit_status", exit_status, COUNT, 0),
	OPTIONAL("runtime_ns", runtime_ns, TIME, NAN),
	OPTIONAL("membench", membench, TEXT_OR_NULL, 0),
	OPTIONAL("memory_bytes_per_s", memory_bytes_per_s, TIME, NAN),
	{ 0 },
};
#undef RECORD

#define RECORD struct traffic_record
#define COUNTS                                                                         \
	OPTIONAL("calls", calls, TIME, NAN), REQUIRED("bytes_read", bytes_read, TIME), \
		REQUIRED("bytes_written", bytes_written, TIME)
#define TIMES                                                                                     \
	OPTIONAL("time_ns", time_ns, TIME, NAN), OPTIONAL("bytes_per_s", bytes_per_s, TIME, NAN), \
		OPTIONAL("raw_time_ns", raw_time_ns, TIME, NAN),                                  \
		OPTIONAL("counted_calls", counted_calls, TIME, NAN),                              \
		OPTIONAL("low_bytes", bytes_low, TIME, NAN),                                      \
		OPTIONAL("high_bytes", bytes_high, TIME, NAN)
#define DETAILS                                                                           \
	OPTIONAL("ops_per_byte", ops_per_byte, REAL, NAN),                                \
		OPTIONAL("heap_bytes_read", sums.read[BBPROF_HEAP], TIME, NAN),           \
		OPTIONAL("heap_bytes_written", sums.written[BBPROF_HEAP], TIME, NAN),     \
		OPTIONAL("static_bytes_read", sums.read[BBPROF_STATIC], TIME, NAN),       \
		OPTIONAL("static_bytes_written", sums.written[BBPROF_STATIC], TIME, NAN), \
		OPTIONAL("stack_bytes_read", sums.read[BBPROF_STACK], TIME, NAN),         \
		OPTIONAL("stack_bytes_written", sums.written[BBPROF_STACK], TIME, NAN),   \
		OPTIONAL("instructions", sums.mix[BBPROF_MIX_INSTRUCTIONS], TIME, NAN),   \
		OPTIONAL("loads", sums.mix[BBPROF_MIX_LOADS], TIME, NAN),                 \
		OPTIONAL("stores", sums.mix[BBPROF_MIX_STORES], TIME, NAN),               \
		OPTIONAL("integer_ops", sums.mix[BBPROF_MIX_INTEGER], TIME, NAN),         \
		OPTIONAL("float_ops", sums.mix[BBPROF_MIX_FLOAT], TIME, NAN),             \
		OPTIONAL("branches", sums.mix[BBPROF_MIX_BRANCHES], TIME, NAN),           \
		OPTIONAL("added_instructions", sums.mix[BBPROF_MIX_ADDED], TIME, NAN),    \
		OPTIONAL("unseen_calls", sums.unseen_calls, TIME, NAN)
#define SOURCE                                                          \
	REQUIRED("region", region, TEXT), REQUIRED("name", name, TEXT), \
		OPTIONAL("file", file, TEXT, 0), OPTIONAL("line", line, COUNT, 0)

static const struct field region_schema[] = {
	REQUIRED("name", name, TEXT),
	OPTIONAL("threads", threads, COUNT, 1),
	COUNTS,
	TIMES,
	OPTIONAL("thread_time_ns", thread_time_ns, TIME, NAN),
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

const struct field *const traffic_schemas[] = { region_schema, thread_schema, function_schema,
						block_schema };
#undef RECORD

#define RECORD struct traffic_note
const struct field traffic_unseen_schema[] = {
	REQUIRED("region", region, TEXT),
	REQUIRED("name", name, TEXT),
	OPTIONAL("caller", caller, TEXT, 0),
	REQUIRED("calls", count, TIME),
	{ 0 },
};

const struct field traffic_event_schema[] = {
	REQUIRED("region", region, TEXT),
	REQUIRED("name", name, TEXT),
	REQUIRED("count", count, TIME),
	{ 0 },
};
#undef RECORD

#define RECORD struct traffic_moment
const struct field traffic_moment_schema[] = {
	REQUIRED("region", region, TEXT),
	REQUIRED("time_ns", time_ns, TIME),
	REQUIRED("bytes_per_s", bytes_per_s, TIME),
	{ 0 },
};
#undef RECORD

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

void traffic_record_deinit(struct traffic_record *record)
{
	free(record->name);
	free(record->region);
	free(record->file);
	free(record->bound);
}

void traffic_note_deinit(struct traffic_note *note)
{
	schema_deinit(traffic_unseen_schema, note);
}

void traffic_result_deinit(struct traffic_result *traffic)
{
	schema_deinit(traffic_schema, traffic);
	for (int by = 0; by < BREAKDOWNS; by++) {
		vec_each(record, &traffic->lists[by])
			traffic_record_deinit(record);
		vec_free(&traffic->lists[by]);
	}
	vec_each(note, &traffic->unseen)
		traffic_note_deinit(note);
	vec_each(note, &traffic->events)
		traffic_note_deinit(note);
	vec_each(moment, &traffic->timeline)
		free(moment->region);
	vec_free(&traffic->unseen);
	vec_free(&traffic->events);
	vec_free(&traffic->timeline);
	*traffic = (struct traffic_result){ 0 };
}

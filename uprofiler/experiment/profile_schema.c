/* Defines the keys of a profile, in JSON and in CSV. */
#include <sys/param.h>

#include "experiment/profile_legacy.h"
#include "experiment/verdict.h"

#define RECORD struct meter_record
static const struct field event_schema[] = {
	REQUIRED("name", name, TEXT),
	OPTIONAL("count", baseline.value, REAL, NAN),
	OPTIONAL("count_low", baseline.low, REAL, NAN),
	OPTIONAL("count_high", baseline.high, REAL, NAN),
	OPTIONAL("counted", seen, BOOL, true),
	{ 0 },
};

static const struct field phase_schema[] = {
	REQUIRED("name", name, TEXT),
	OPTIONAL("runtime_ns", baseline.value, WHOLE, NAN),
	OPTIONAL("runtime_low_ns", baseline.low, WHOLE, NAN),
	OPTIONAL("runtime_high_ns", baseline.high, WHOLE, NAN),
	OPTIONAL("called", seen, BOOL, true),
	{ 0 },
};
#undef RECORD

#define RECORD struct event_delta_record
static const struct field event_delta_schema[] = {
	REQUIRED("name", name, TEXT),
	REQUIRED("change", change.value, REAL),
	OPTIONAL("change_low", change.low, REAL, NAN),
	OPTIONAL("change_high", change.high, REAL, NAN),
	OPTIONAL("significant", significant, BOOL, false),
	{ 0 },
};

static const struct field phase_delta_schema[] = {
	REQUIRED("name", name, TEXT),
	REQUIRED("impact", change.value, REAL),
	OPTIONAL("impact_low", change.low, REAL, NAN),
	OPTIONAL("impact_high", change.high, REAL, NAN),
	OPTIONAL("significant", significant, BOOL, false),
	{ 0 },
};

static const struct field *const delta_schemas[] = { event_delta_schema, phase_delta_schema };
#undef RECORD

/* Stores samples as two lists of equal length: the trial times and their reference times. */
static void samples_to_json(const void *member, json_t *object)
{
	const sample_list *samples = member;
	json_t *times = json_array(), *references = json_array();

	vec_each(sample, samples) {
		json_array_append_new(times, json_integer(llround(sample->ns)));
		json_array_append_new(references, json_integer(llround(sample->reference_ns)));
	}
	json_object_set_new(object, "trial_ns", times);
	json_object_set_new(object, "reference_ns", references);
}

static const char *samples_from_json(void *member, const json_t *object)
{
	sample_list *samples = member;
	const json_t *times = json_object_get(object, "trial_ns");
	const json_t *references = json_object_get(object, "reference_ns");

	if (json_array_size(times) != json_array_size(references))
		return times ? "reference_ns" : "trial_ns";
	for (size_t i = 0; i < json_array_size(times); i++) {
		struct sample sample = { json_number_value(json_array_get(times, i)),
					 json_number_value(json_array_get(references, i)) };

		if (MIN(sample.ns, sample.reference_ns) < 1 ||
		    MAX(sample.ns, sample.reference_ns) > 1e15)
			return "trial_ns";
		vec_append(samples, sample);
	}
	return NULL;
}

static void samples_deinit(void *member)
{
	vec_free((sample_list *)member);
}

static const struct field_ops samples_ops = { samples_to_json, samples_from_json, samples_deinit };
static const struct field samples_schema[] = { { "", .type = FIELD_CUSTOM, .ops = &samples_ops },
					       { 0 } };

static bool has_object(const void *page)
{
	return ((const struct page_record *)page)->object;
}

static bool has_cycles(const void *page)
{
	return ((const struct page_record *)page)->cycles.value > 0;
}

static bool has_trials(const void *page)
{
	return ((const struct page_record *)page)->trials.count;
}

#define RECORD struct page_record
static const struct field page_schema[] = {
	REQUIRED("region", region, ENUM, .names = region_names),
	REQUIRED("mapping", mapping, TEXT),
	REQUIRED("offset", offset, INTEGER),
	OPTIONAL("object", object, TEXT_OR_NULL, 0),
	OPTIONAL("object_offset_bytes", object_offset_bytes, INTEGER, 0, .null_unless = has_object),
	REQUIRED("impact", impact.value, REAL),
	OPTIONAL("impact_low", impact.low, REAL, NAN),
	OPTIONAL("impact_high", impact.high, REAL, NAN),
	OPTIONAL("significant", significant, BOOL, false),
	OPTIONAL("group_pages", group_pages, COUNT, 1),
	OPTIONAL("samples", samples, COUNT, 0),
	OPTIONAL("min_ns", min_ns, WHOLE, NAN),
	OPTIONAL("mean_ns", mean_ns, WHOLE, NAN),
	OPTIONAL("max_ns", max_ns, WHOLE, NAN),
	OPTIONAL("min_cycles", cycles.low, WHOLE, 0, .omitted_unless = has_cycles),
	OPTIONAL("mean_cycles", cycles.value, WHOLE, 0, .omitted_unless = has_cycles),
	OPTIONAL("max_cycles", cycles.high, WHOLE, 0, .omitted_unless = has_cycles),
	LIST("events", deltas[METER_EVENT], event_delta_schema, .omitted_if_empty = true),
	LIST("phases", deltas[METER_PHASE], phase_delta_schema, .omitted_if_empty = true),
	GROUP(trials, samples_schema, .omitted_unless = has_trials),
	{ 0 },
};
#undef RECORD

#define RECORD struct object_record
const struct field object_schema[] = {
	REQUIRED("name", name, TEXT),
	REQUIRED("region", region, ENUM, .names = region_names),
	OPTIONAL("pages", pages, COUNT, 0),
	REQUIRED("cold_cost_ns", cold_cost_ns.value, WHOLE),
	OPTIONAL("cold_cost_low_ns", cold_cost_ns.low, WHOLE, NAN),
	OPTIONAL("cold_cost_high_ns", cold_cost_ns.high, WHOLE, NAN),
	OPTIONAL("significant", significant, BOOL, false),
	OPTIONAL("source", source, TEXT_OR_NULL, 0),
	{ 0 },
};
#undef RECORD

#define RECORD struct cold_start
static const struct field cold_start_schema[] = {
	OPTIONAL("warm_ns", warm_ns.value, WHOLE, NAN),
	OPTIONAL("warm_low_ns", warm_ns.low, WHOLE, NAN),
	OPTIONAL("warm_high_ns", warm_ns.high, WHOLE, NAN),
	OPTIONAL("cold_ns", cold_ns.value, WHOLE, NAN),
	OPTIONAL("cold_low_ns", cold_ns.low, WHOLE, NAN),
	OPTIONAL("cold_high_ns", cold_ns.high, WHOLE, NAN),
	OPTIONAL("syscalls", syscalls, COUNT, 0),
	OPTIONAL("syscall_share", syscall_share, REAL, NAN),
	OPTIONAL("page_faults", page_faults, COUNT, 0),
	OPTIONAL("page_fault_ns", page_fault_ns, WHOLE, NAN),
	{ 0 },
};
#undef RECORD

static bool has_verdict(const void *profile)
{
	return ((const struct profile *)profile)->verdict != VERDICT_UNRECORDED;
}

#define RECORD struct profile
static const struct field profile_schema[] = {
	METHOD_HEADER,
	FIELD("verdict", verdict, ENUM, .names = profile_verdict_names,
	      .omitted_unless = has_verdict),
	GROUP(cold, cold_start_schema, .omitted_unless = profile_has_cold_start),
	LIST("objects", objects, object_schema, .omitted_if_empty = true),
	FIELD("ranked_by", ranked_by, TEXT_OR_NULL),
	LIST("events", meters[METER_EVENT], event_schema, .on_one_line = true),
	LIST("phases", meters[METER_PHASE], phase_schema, .on_one_line = true),
	LIST("pages", pages, page_schema, .required = true, .is_main = true, .is_streamed = true),
	OBJECT("controls", controls, samples_schema),
	{ 0 },
};
#undef RECORD

static struct error *after_read(struct result *result, const struct result_source *source)
{
	struct profile *profile = (struct profile *)result;
	const struct page_record *twice = profile_restore_order(profile);

	profile_sort_objects(profile);
	if (twice) {
		AUTO_FREE char *problem = xasprintf("it lists the page %s%+lld twice",
						    twice->mapping, (long long)twice->offset);

		return error_hint(result_damaged(source->path, problem),
				  "remove the repeated pages");
	}
	if (source->legacy_mode && profile_is_legacy(profile) &&
	    strcmp(profile->method.mode, source->legacy_mode) != 0)
		return error_new(STATUS_USAGE, "give --mode with the original's own file",
				 "%s was converted in another mode than %s", source->path,
				 source->legacy_mode);
	return NULL;
}

/* Adds a CSV column METER:KEY for each key of the delta's schema except "name". */
static void add_meter_columns(const struct meter_record *meter, enum meter kind,
			      const struct page_record *page, json_t *row)
{
	const struct event_delta_record none = { .change = { NAN, NAN, NAN } };
	const struct event_delta_record *delta =
		page ? page_event_delta(page, kind, meter->name) : NULL;

	for (const struct field *field = delta_schemas[kind] + 1; field->key; field++) {
		AUTO_FREE char *key = xasprintf("%s:%s", meter->name, field->key);

		json_object_set_new(row, key, field_scalar_to_json(field, delta ?: &none));
	}
}

static void add_csv_columns(const struct result *result, const void *page, json_t *row)
{
	for (int kind = METER_KINDS; kind--;) {
		vec_each(meter, &((const struct profile *)result)->meters[kind]) {
			if (meter->seen)
				add_meter_columns(meter, kind, page, row);
		}
	}
}

static size_t keep_regions(struct result *result, unsigned int regions)
{
	struct profile *profile = (struct profile *)result;
	size_t kept = 0;

	vec_each(page, &profile->pages) {
		if (regions & 1U << page->region)
			profile->pages.at[kept++] = *page;
		else
			schema_deinit(page_schema, page);
	}
	profile->pages.count = kept;
	kept = 0;
	vec_each(object, &profile->objects) {
		if (regions & 1U << object->region)
			profile->objects.at[kept++] = *object;
		else
			schema_deinit(object_schema, object);
	}
	profile->objects.count = kept;
	return profile->pages.count;
}

static struct call_summary summarize(const struct result *result)
{
	const struct profile *profile = (const struct profile *)result;
	struct call_summary summary = {
		profile->method.baseline_ns,
		{ NAN, NAN, NAN },
		.verdict = profile_verdict_names[profile->verdict ?: verdict_of_profile(profile)]
	};

	if (method_baseline_is_uncached(&profile->method))
		summary.runtime_ns = summary.cold_ns;
	if (profile_has_cold_start(profile)) {
		summary.runtime_ns = profile->cold.warm_ns;
		summary.cold_ns = profile->cold.cold_ns;
	}
	if (profile->objects.count && profile->objects.at->significant)
		summary.costliest = profile->objects.at->name;
	return summary;
}

const struct result_kind profile_kind = {
	.name = "profile",
	.bytes = sizeof(struct profile),
	.schema = profile_schema,
	.may_be_empty = true,
	.after_read = after_read,
	.can_import = legacy_is_likely,
	.import = legacy_parse,
	.keep_regions = keep_regions,
	.summarize = summarize,
	.add_csv_columns = add_csv_columns,
};

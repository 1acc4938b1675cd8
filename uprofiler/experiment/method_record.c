#include "experiment/method_record.h"

#include "memmap/region.h"
#include "target/whole_run.h"
#include "trial/restart.h"

static bool has_temporary_files(const void *method)
{
	return ((const struct method *)method)->temporary_files.count;
}

static bool has_others_cached(const void *method)
{
	return ((const struct method *)method)->others_cached;
}

static bool has_pid(const void *method)
{
	return ((const struct method *)method)->pid;
}

#define RECORD struct method
const struct field method_schema[] = {
	OPTIONAL("backend", backend, TEXT, 0),
	OPTIONAL("mode", mode, TEXT, 0),
	OPTIONAL("others_cached", others_cached, BOOL, false, .omitted_unless = has_others_cached),
	OPTIONAL("pool", pool, TEXT_OR_NULL, 0),
	OPTIONAL("rest", rest, TEXT_OR_NULL, 0),
	OPTIONAL("restart", restart, TEXT, 0),
	OPTIONAL("restart_reason", restart_reason, TEXT_OR_NULL, 0),
	OPTIONAL("regions", regions, TEXT_OR_NULL, 0),
	OPTIONAL("statistic", statistic, TEXT_OR_NULL, 0),
	OPTIONAL("cpu", cpu, INTEGER, -1),
	OPTIONAL("realtime", realtime, BOOL, false),
	OPTIONAL("seed", seed, COUNT, 0),
	OPTIONAL("baseline_ns", baseline_ns.value, WHOLE, NAN),
	OPTIONAL("baseline_low_ns", baseline_ns.low, WHOLE, NAN),
	OPTIONAL("baseline_high_ns", baseline_ns.high, WHOLE, NAN),
	OPTIONAL("sweep_ns", sweep_ns, WHOLE, NAN),
	OPTIONAL("trials", trials, COUNT, 0),
	FIELD("temporary_files", temporary_files, WORDS, .omitted_unless = has_temporary_files),
	OPTIONAL("pid", pid, COUNT, 0, .omitted_unless = has_pid),
	OPTIONAL("longest_pause_ns", longest_pause_ns, WHOLE, NAN, .omitted_unless = has_pid),
	OPTIONAL("then", then, TEXT_OR_NULL, 0, .omitted_if_empty = true),
	OPTIONAL("input", input, TEXT_OR_NULL, 0, .omitted_if_empty = true),
	{ 0 },
};
#undef RECORD

static void build_ids_to_json(const void *member, json_t *target)
{
	json_t *builds = json_object();

	vec_each(build, (const build_id_list *)member)
		json_object_set_new(builds, build->mapping, json_string(build->id));
	json_object_set_new(target, "build_ids", builds);
}

static const char *build_ids_from_json(void *member, const json_t *target)
{
	json_t *builds = json_object_get(target, "build_ids"), *id;
	const char *mapping;

	json_object_foreach(builds, mapping, id) {
		if (!json_is_string(id))
			return "build_ids";
		vec_push((build_id_list *)member, xstrdup(mapping), xstrdup(json_string_value(id)));
	}
	return builds && !json_is_object(builds) ? "build_ids" : NULL;
}

static void build_ids_deinit(void *member)
{
	vec_each(build, (build_id_list *)member) {
		free(build->mapping);
		free(build->id);
	}
	vec_free((build_id_list *)member);
}

const struct field_ops build_ids_ops = { build_ids_to_json, build_ids_from_json, build_ids_deinit };

const char *method_build_id(const struct method *method, const char *mapping)
{
	vec_each(build, &method->build_ids) {
		if (strcmp(build->mapping, mapping) == 0)
			return build->id;
	}
	return NULL;
}

const char *method_mapping_of_build(const struct method *method, const char *id)
{
	vec_each(build, &method->build_ids) {
		if (strcmp(build->id, id) == 0)
			return build->mapping;
	}
	return NULL;
}

uint64_t method_more_calls(const struct method *method)
{
	return method->call_last > method->call_first ? method->call_last - method->call_first : 0;
}

/* Formats the measured calls as --call takes them, for example "3" or "10-50". */
static struct label calls_text(const struct method *method)
{
	long long first = method->call_first, last = method->call_last;
	struct label label;

	if (last > first)
		snprintf(label.text, sizeof(label.text), "%lld-%lld", first, last);
	else
		snprintf(label.text, sizeof(label.text), "%lld", first);
	return label;
}

bool method_baseline_is_uncached(const struct method *method)
{
	return strcmp(method->mode, "keep") == 0 && !method->pool && !method->others_cached;
}

unsigned int method_regions(const struct method *method)
{
	unsigned int regions;

	return method->regions && regions_parse(method->regions, &regions) ? regions : REGIONS_ALL;
}

bool method_uses_real_calls(const struct method *method)
{
	const struct restart_ops *restart = restart_find(method->restart);

	return restart && restart->uses_real_calls;
}

char *method_heading(const struct result *head, const struct method *method)
{
	bool is_range = method_more_calls(method), is_timed = isfinite(method->baseline_ns.value);
	AUTO_FREE char *function = text_fit(head->target.function, 200);
	AUTO_FREE char *program = text_fit(head->target.program, 200);

	if (is_whole_run(head->target.function))
		return xasprintf("%s, the whole run as one call%s%s", program, is_timed ? ": " : "",
				 is_timed ? text_duration(method->baseline_ns.value).text : "");
	if (method_uses_real_calls(method))
		return xasprintf("%s in %s, live calls%s%s", function, program,
				 is_timed ? ": " : "",
				 is_timed ? text_duration(method->baseline_ns.value).text : "");
	return xasprintf("%s in %s, call%s %s%s%s%s", function, program, is_range ? "s" : "",
			 calls_text(method).text, is_timed ? ": " : "",
			 is_timed ? text_duration(method->baseline_ns.value).text : "",
			 is_timed && is_range ? " on average" : "");
}

void method_describe_target(struct view *view, const struct result *head,
			    const struct method *method)
{
	const char *program = text_basename(head->target.program);
	bool has_function = !is_whole_run(head->target.function);

	view->subject = has_function ? xasprintf("%s in %s", head->target.function, program) :
				       xasprintf("the whole run of %s", program);
	view->heading = method_heading(head, method);
	view->effort = text_count(method->trials, "trial");
	if (method->pid)
		string_list_addf(&view->command, "--pid=%lld", (long long)method->pid);
	else
		string_list_addf(&view->command, "%s", head->target.program);
	if (has_function)
		string_list_addf(&view->command, "%s", head->target.function);
	if (!method->pid && method_uses_real_calls(method))
		view_add_option(view, "--restart", method->restart);
	if (method->call_first != 1 || method_more_calls(method))
		view_add_option(view, "--call", calls_text(method).text);
	view_add_option(view, "--then", method->then);
	view_add_option(view, "-i", method->input);
}

void method_add_options(struct view *view, const struct method *method, const char *backend,
			const char *mode)
{
	view_add_option(view, "--regions",
			method_regions(method) == REGIONS_ALL ? NULL : method->regions);
	view_add_option(view, "--backend", backend);
	view_add_option(view, "--mode", mode);
	view_add_option(view, "--pool", method->pool);
	view_add_option(view, "--rest", method->rest);
}

void method_add_note(struct view *view, const struct method *method, const char *more)
{
	if (method_uses_real_calls(method))
		string_list_addf(&view->notes, "%s by the %s back end, each a real call%s.",
				 view->effort.text, method->backend, more);
	else
		string_list_addf(&view->notes, "%s by the %s back end, restarted by %s%s.",
				 view->effort.text, method->backend, method->restart, more);
	if (method->pid && method->longest_pause_ns > 0)
		string_list_addf(&view->notes,
				 "The longest pause that bbprof caused in process %lld was %s.",
				 (long long)method->pid,
				 text_duration(method->longest_pause_ns).text);
}

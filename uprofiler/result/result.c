#include "result/result.h"

#include <math.h>
#include <sys/utsname.h>
#include <time.h>

#include "arch/arch.h"
#include "arch/cache.h"
#include "result/form.h"
#include "util/file.h"
#include "util/parse.h"
#include "util/text.h"

const char *const result_kind_names[] = { "profile",  "rank",	  "migrate", "membench", "roi",
					  "counters", "regulate", "inject",  NULL };
const char *const sweep_names[] = { "none", "pages", "colors", "size", NULL };
const char *const meter_keys[] = { "events", "phases" };

void word_list_add(word_list *list, char *const *words)
{
	for (; *words; words++)
		vec_push(list, text_utf8(*words));
}

void word_list_deinit(word_list *list)
{
	vec_each(word, list)
		free(*word);
	vec_free(list);
}

void page_record_deinit(struct page_record *page)
{
	schema_deinit(page_schema, page);
	vec_free(&page->trials);
	for (int kind = 0; kind < METER_KINDS; kind++) {
		vec_each(effect, &page->effects[kind])
			free(effect->name);
		vec_free(&page->effects[kind]);
	}
}

void result_deinit(struct result *result)
{
	word_list_deinit(&result->target.args);
	word_list_deinit(&result->words);
	vec_each(build, &result->target.build_ids) {
		free(build->mapping);
		free(build->id);
	}
	vec_free(&result->target.build_ids);
	schema_deinit(target_schema, &result->target);
	machine_record_deinit(&result->machine);
	schema_deinit(method_schema, result);
	warning_list_deinit(&result->warnings);
	vec_each(page, &result->pages)
		page_record_deinit(page);
	vec_free(&result->pages);
	vec_free(&result->controls);
	for (int kind = 0; kind < METER_KINDS; kind++) {
		vec_each(meter, &result->meters[kind])
			free(meter->name);
		vec_free(&result->meters[kind]);
	}
	schema_deinit(profile_schema, result);
	vec_free(&result->points);
	vec_each(point, &result->scenarios)
		schema_deinit(scenario_schema, point);
	vec_free(&result->scenarios);
	vec_each(page, &result->unmoved)
		schema_deinit(unmoved_schema, page);
	vec_free(&result->unmoved);
	schema_deinit(migrate_schema, result);
	bench_result_deinit(&result->bench);
	traffic_result_deinit(&result->traffic);
	form_deinit(result);
	*result = (struct result){ 0 };
}

void machine_record_init(struct machine_record *machine, double clock_resolution_ns)
{
	AUTO_FREE char *cpuinfo = file_read("/proc/cpuinfo");
	AUTO_FREE char *cpu = arch_cpu_name(cpuinfo);
	struct utsname system = { 0 };

	uname(&system);
	*machine = (struct machine_record){
		.cpu = text_utf8(cpu),
		.arch = xstrdup(ARCH_NAME),
		.kernel = text_utf8(system.release),
		.page_bytes = (int64_t)page_bytes(),
		.emulated = cache_is_emulated(),
		.clock = xstrdup(ARCH_COUNTER_NAME),
		.clock_resolution_ns = clock_resolution_ns,
	};
}

void machine_record_init_shared(struct machine_record *machine)
{
	struct timespec resolution = { 0 };

	clock_getres(CLOCK_MONOTONIC, &resolution);
	machine_record_init(machine, (double)resolution.tv_nsec);
	free(machine->clock);
	machine->clock = xstrdup("CLOCK_MONOTONIC");
}

void machine_record_warn(const struct machine_record *machine, warning_list *warnings)
{
	if (machine->emulated)
		warning_add(
			warnings, "emulated", "measure on real hardware",
			"this machine is emulated and has no caches, so its times mean nothing");
}

void machine_record_deinit(struct machine_record *machine)
{
	schema_deinit(machine_schema, machine);
}

const char *result_build_id(const struct result *result, const char *mapping)
{
	vec_each(build, &result->target.build_ids) {
		if (strcmp(build->mapping, mapping) == 0)
			return build->id;
	}
	return NULL;
}

const char *result_mapping_of_build(const struct result *result, const char *id)
{
	vec_each(build, &result->target.build_ids) {
		if (strcmp(build->id, id) == 0)
			return build->mapping;
	}
	return NULL;
}

double result_cached_ns(const struct result *rank)
{
	if (rank->baseline_ns.value > 0)
		return rank->baseline_ns.value;
	return rank->points.at[rank->points.count - 1].runtime_ns.value;
}

uint64_t result_more_calls(const struct result *result)
{
	const struct target_record *target = &result->target;

	return target->call_last > target->call_first ? target->call_last - target->call_first : 0;
}

struct label result_calls(const struct result *result)
{
	long long first = result->target.call_first, last = result->target.call_last;
	struct label label;

	if (last > first)
		snprintf(label.text, sizeof(label.text), "%lld-%lld", first, last);
	else
		snprintf(label.text, sizeof(label.text), "%lld", first);
	return label;
}

unsigned int result_regions(const struct result *result)
{
	unsigned int regions;

	return result->regions && regions_parse(result->regions, &regions) ? regions : REGIONS_ALL;
}

enum sweep result_sweep(const struct result *result)
{
	int index = parse_choice(result->sweep ?: "", sweep_names);

	return index < 0 ? SWEEP_NONE : (enum sweep)index;
}

bool scenario_is_baseline(const struct scenario_record *point)
{
	return !point->pages && !point->rest;
}

char *scenario_name(const struct scenario_record *point)
{
	const char *apart = point->interfere_pool ? ", stressors apart" : "";

	if (!point->pages)
		return point->rest ? xasprintf("all in %s%s", point->rest, apart) : xstrdup("none");
	if (strcmp(point->moved ?: "", "stressors") == 0)
		return xasprintf("%lld stressor pages in %s", (long long)point->pages, point->pool);
	return xasprintf("top %lld in %s%s%s%s", (long long)point->pages, point->pool,
			 point->rest ? ", rest in " : "", point->rest ?: "", apart);
}

bool result_has_function(const struct result *result)
{
	return result->kind <= RESULT_MIGRATE;
}

struct error *result_check_kind(const struct result *result, enum result_kind kind,
				const char *name)
{
	if (result->kind == kind)
		return NULL;
	return error_hint(error_new(STATUS_USAGE, NULL, "%s is a result of %s, not of %s", name,
				    result_kind_names[result->kind], result_kind_names[kind]),
			  "name a file that \"bbprof %s\" wrote", result_kind_names[kind]);
}

bool result_is_legacy(const struct result *result)
{
	return result->pages.count && result->pages.at->cycles.value > 0;
}

double page_weight(const struct page_record *page)
{
	return page->significant && page->impact.value > 0 ? page->impact.value : 0;
}

const struct effect_record *page_effect(const struct page_record *page, enum meter kind,
					const char *name)
{
	vec_each(effect, &page->effects[kind]) {
		if (strcmp(effect->name, name) == 0)
			return effect;
	}
	return NULL;
}

static double effect_on(const struct page_record *page, const char *name)
{
	const struct effect_record *effect =
		page_effect(page, METER_EVENT, name) ?: page_effect(page, METER_PHASE, name);

	return effect ? effect->change.value : -INFINITY;
}

static int by_importance(const void *left, const void *right, void *meter)
{
	const struct page_record *a = left, *b = right;
	int order = meter ? ORDER(effect_on(b, meter), effect_on(a, meter)) : 0;

	return order					       ?:
		       ORDER(b->impact.value, a->impact.value) ?:
		       strcmp(a->mapping, b->mapping)	       ?:
								 ORDER(a->offset, b->offset);
}

static int by_place(const void *left, const void *right)
{
	const struct page_record *a = *(const struct page_record *const *)left;
	const struct page_record *b = *(const struct page_record *const *)right;

	return ORDER(a->offset, b->offset) ?: strcmp(a->mapping, b->mapping);
}

const struct page_record *result_restore_order(struct result *profile)
{
	VEC(const struct page_record *) places AUTO_VEC = { 0 };
	const struct page_record *pages = profile->pages.at;
	char *meter = profile->ranked_by;
	bool sorted = true;

	/* Pages whose stored values are equal stay in the order that their exact ones had. */
	for (size_t i = 1; i < profile->pages.count; i++)
		sorted &= meter ? effect_on(&pages[i - 1], meter) >= effect_on(&pages[i], meter) :
				  pages[i - 1].impact.value >= pages[i].impact.value;
	if (!sorted)
		qsort_r(profile->pages.at, profile->pages.count, sizeof(*pages), by_importance,
			meter);
	vec_each(page, &profile->pages)
		vec_push(&places, page);
	vec_sort(&places, by_place);
	for (size_t i = 1; i < places.count; i++) {
		if (!by_place(&places.at[i - 1], &places.at[i]))
			return places.at[i];
	}
	return NULL;
}

struct error *result_rank_by(struct result *profile, const char *name)
{
	AUTO_FREE char *known = xstrdup("time");
	const struct meter_record *found = NULL;

	for (int kind = 0; kind < METER_KINDS; kind++) {
		vec_each(meter, &profile->meters[kind]) {
			AUTO_FREE char *before = known;

			known = xasprintf("%s, %s", before, meter->name);
			found = strcmp(meter->name, name) == 0 ? meter : found;
		}
	}
	if (!found && strcmp(name, "time") != 0)
		return error_hint(error_new(STATUS_USAGE, NULL,
					    "the profile has no event or phase \"%s\"", name),
				  "--rank-by takes one of: %s", known);
	if (found && !found->seen)
		return error_new(STATUS_USAGE, "rank by time, or by something that the call has",
				 "\"%s\" never occurred, so it cannot rank the pages", name);
	free(profile->ranked_by);
	profile->ranked_by = found ? xstrdup(name) : NULL;
	if (profile->pages.count)
		qsort_r(profile->pages.at, profile->pages.count, sizeof(*profile->pages.at),
			by_importance, profile->ranked_by);
	return NULL;
}

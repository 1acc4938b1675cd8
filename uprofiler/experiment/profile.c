#include "experiment/profile.h"

#include <math.h>
#include <sys/param.h>

#include "experiment/effects.h"
#include "experiment/match.h"
#include "stats/summary.h"
#include "symbols/names.h"
#include "util/text.h"

#define MOST_RELATIVE_MARGIN 0.3
#define MOST_HIDDEN_IMPACT 0.02
#define PILOT_ROUNDS 7

struct profiler {
	struct rig *rig;
	VEC(uint32_t) chosen; /* indices into the footprint */
	uint32_t *others; /* for keep mode: all chosen pages, with one left out */
	uint32_t *places; /* where each page of the footprint is in those two */
};

static void profiler_deinit(struct profiler *profiler)
{
	vec_free(&profiler->chosen);
	free(profiler->others);
	free(profiler->places);
}

static struct error *choose_pages(struct profiler *profiler)
{
	const struct footprint *footprint = &profiler->rig->session.footprint;
	unsigned int touched = 0;

	profiler->others = xcalloc(footprint->pages.count, sizeof(uint32_t));
	profiler->places = xcalloc(footprint->pages.count, sizeof(uint32_t));
	for (uint32_t i = 0; i < footprint->pages.count; i++) {
		unsigned int region = 1U << footprint->pages.at[i].region;

		if (rig_refusal(profiler->rig, i))
			continue;
		touched |= region;
		if (!(region & profiler->rig->spec.regions))
			continue;
		profiler->places[i] = profiler->chosen.count;
		profiler->others[profiler->chosen.count] = i;
		vec_push(&profiler->chosen, i);
	}
	if (profiler->chosen.count)
		return NULL;

	AUTO_FREE char *wanted = regions_format(profiler->rig->spec.regions);
	AUTO_FREE char *available = regions_format(touched);

	return error_hint(error_new(STATUS_FAILED, NULL,
				    "the call touches no page in %s that can be measured", wanted),
			  "its pages are in --regions %s", available);
}

/* Only the page under test loses the cache, or is moved. */
static struct error *single_trial(void *context, uint32_t page, struct outcome *outcome)
{
	struct rig *rig = ((const struct profiler *)context)->rig;

	return rig_trial(rig,
			 &(struct selection){ &page, page != SUBJECT_CONTROL, 1, rig->pool,
					      .rest = rig->rest },
			 outcome);
}

/* A page matters by the time that a faster pool saves, or that a slower one adds. */
static struct error *find_direction(const struct profiler *profiler)
{
	struct rig *rig = profiler->rig;
	double changes[PILOT_ROUNDS];

	for (size_t round = 0; round < PILOT_ROUNDS; round++) {
		struct selection selection = { profiler->chosen.at, .pool = rig->pool,
					       .rest = rig->rest };
		struct outcome none, all;

		TRY(rig_trial(rig, &selection, &none));
		selection.count = profiler->chosen.count;
		TRY(rig_trial(rig, &selection, &all));
		changes[round] = all.ns / none.ns - 1;
	}
	rig->spec.mode = summary_median(changes, PILOT_ROUNDS) < -COMPARE_LEAST_CHANGE ? MODE_KEEP :
											 MODE_DROP;
	return NULL;
}

static struct error *prepare_moves(const struct profiler *profiler, const struct result *earlier)
{
	struct rig *rig = profiler->rig;

	if (rig->spec.mode == MODE_DEFAULT && earlier)
		rig->spec.mode =
			strcmp(earlier->mode, mode_names[MODE_KEEP]) == 0 ? MODE_KEEP : MODE_DROP;
	if (rig->rest)
		TRY(rig->rest->ops->reserve(rig->rest, rig->session.footprint.pages.count));
	if (rig->spec.mode != MODE_DEFAULT)
		return rig->pool->ops->reserve(rig->pool, 1);

	/* A small pool, such as a scratchpad, is judged by the pages that fit. */
	struct profiler pilot = *profiler;

	if (rig->pool->lasting)
		pilot.chosen.count = MIN(pilot.chosen.count, rig->pool->free_pages ?: 1);
	TRY(rig->pool->ops->reserve(rig->pool, pilot.chosen.count));
	return find_direction(&pilot);
}

static struct error *keep_trial(void *context, uint32_t page, struct outcome *outcome)
{
	const struct profiler *profiler = context;
	size_t count = profiler->chosen.count;
	struct selection selection = { profiler->others, count, .width = count };

	if (page == SUBJECT_CONTROL)
		return rig_trial(profiler->rig, &selection, outcome);

	uint32_t *place = &profiler->others[profiler->places[page]];

	*place = SELECTION_GAP;

	struct error *error = rig_trial(profiler->rig, &selection, outcome);

	*place = page;
	return error;
}

static struct page_record describe_page(const struct catalog *catalog, const struct page *page,
					struct owner owner)
{
	const struct object *object = catalog_object(catalog, page->mapping);
	struct page_record record = { page->region, catalog_name(catalog, page->mapping),
				      page->offset, .group_pages = 1 };

	if (owner.name) {
		record.object = text_utf8(owner.name);
		record.object_offset_bytes = owner.offset_bytes;
	}
	if (!object || page->region == REGION_FILE)
		return record;

	uint64_t start = object->span.start + page->offset * page_bytes();
	const struct symbol *symbol =
		object_main_symbol(object, (struct range){ start, start + page_bytes() });

	if (symbol) {
		AUTO_FREE char *name = name_readable(symbol->name, false);

		record.object = text_utf8(name);
		record.object_offset_bytes = (int64_t)(start - symbol->address);
	}
	return record;
}

/* A page that this run did not touch keeps its record, and the samples that it has. */
static void take_earlier(const struct rig *rig, struct result *earlier, sample_list *samples,
			 struct result *result)
{
	AUTO_FREE uint32_t *indices = match_pages(rig, earlier);

	for (size_t i = 0; i < earlier->pages.count; i++) {
		struct page_record *page = &earlier->pages.at[i];

		if (indices[i] == MATCH_NONE) {
			vec_append(&result->pages, *page);
			*page = (struct page_record){ 0 };
			continue;
		}
		vec_each(sample, &page->trials)
			vec_append(&samples[indices[i]], *sample);
	}
	vec_each(sample, &earlier->controls)
		vec_append(&result->controls, *sample);
	result->trials = earlier->trials;
}

static void summarize_times(struct page_record *page)
{
	page->samples = (int64_t)page->trials.count;
	page->min_ns = INFINITY;
	page->mean_ns = page->max_ns = 0;
	vec_each(sample, &page->trials) {
		page->min_ns = fmin(page->min_ns, sample->ns);
		page->max_ns = fmax(page->max_ns, sample->ns);
		page->mean_ns += sample->ns / (double)page->samples;
	}
}

static void judge_pages(struct result *result, enum direction direction)
{
	size_t count = result->pages.count, few = 0;
	AUTO_FREE sample_list *samples = xcalloc(count, sizeof(*samples));
	AUTO_FREE struct comparison *comparisons = xcalloc(count, sizeof(*comparisons));

	for (size_t i = 0; i < count; i++)
		samples[i] = result->pages.at[i].trials;
	compare_subjects(samples, count, &result->controls, direction, comparisons);
	for (size_t i = 0; i < count; i++) {
		struct page_record *page = &result->pages.at[i];

		page->impact = comparisons[i].change;
		page->significant = comparisons[i].significant;
		summarize_times(page);
		few += page->samples < COMPARE_FEW_SAMPLES;
	}
	if (few)
		warning_add(&result->warnings, "few_samples", "add more with --append",
			    "%s had fewer than %d samples, too few to tell impact from chance",
			    text_count(few, "page").text, COMPARE_FEW_SAMPLES);
}

/* Whether the intervals are wide beside the impacts, or too wide to say that nothing matters. */
static bool is_too_scattered(const struct result *result)
{
	double impacts = 0, margins = 0, all_margins = 0;

	vec_each(page, &result->pages) {
		double margin = page->impact.high - page->impact.value;

		all_margins += margin;
		margins += page->significant ? margin : 0;
		impacts += page->significant ? page->impact.value : 0;
	}
	if (impacts)
		return margins > MOST_RELATIVE_MARGIN * impacts;
	return all_margins / (double)result->pages.count > MOST_HIDDEN_IMPACT;
}

/* An event that never counted has its warning, and leaves the order to the time. */
static void sort_pages(const struct rig *rig, struct result *result)
{
	AUTO_FREE char *name = text_utf8(rig->spec.rank_by);

	error_free(result_rank_by(result, "time"));
	error_free(result_rank_by(result, name));
}

static void conclude(const struct profiler *profiler, const struct sampler *sampler,
		     struct result *earlier, struct result *result)
{
	const struct rig *rig = profiler->rig;
	const struct footprint *footprint = &rig->session.footprint;
	AUTO_FREE sample_list *samples = xcalloc(footprint->pages.count, sizeof(*samples));
	unsigned int regions = rig->spec.regions | (earlier ? result_regions(earlier) : 0);
	AUTO_FREE struct owner *owners = owners_of_pages(&rig->session.census.owners, footprint);
	VEC(uint32_t) subjects AUTO_VEC = { 0 };
	size_t missed = 0;

	if (earlier)
		take_earlier(rig, earlier, samples, result);
	sampler_collect(sampler, samples, &result->controls);
	for (size_t i = 0; i < footprint->pages.count; i++) {
		if (rig_refusal(rig, i)) {
			vec_free(&samples[i]);
			continue;
		}
		missed += !samples[i].count && (regions & 1U << footprint->pages.at[i].region);
		if (!samples[i].count)
			continue;

		struct page_record page = describe_page(&rig->session.target.catalog,
							&footprint->pages.at[i], owners[i]);

		page.trials = samples[i];
		vec_append(&result->pages, page);
		vec_push(&subjects, i);
	}
	if (!result->pages.count)
		return;

	rig_describe(rig, sampler, rig->spec.mode, &result->controls, result);
	free(result->regions);
	result->regions = regions_format(regions);
	result->complete &= !missed;
	judge_pages(result, rig_direction(rig));
	effects_judge(rig, sampler, subjects.at, result);
	sort_pages(rig, result);
	sampler_warn(sampler, &result->controls, is_too_scattered(result), &result->warnings);
	if (missed)
		warning_add(&result->warnings, "unmeasured_pages", "measure them with --append",
			    "the profile lacks %s that it did not reach",
			    text_count(missed, "touched page").text);
}

struct error *profile_measure(struct rig *rig, struct result *earlier, struct result *result)
{
	CLEANUP(profiler_deinit) struct profiler profiler = { .rig = rig };
	uint64_t rounds = rig->spec.samples;

	TRY(choose_pages(&profiler));
	if (rig_moves(rig))
		TRY(prepare_moves(&profiler, earlier));

	bool keep = rig->spec.mode == MODE_KEEP && !rig_moves(rig);
	CLEANUP(sampler_deinit)
	struct sampler sampler = rig_sampler(rig, keep ? keep_trial : single_trial, &profiler);

	sampler.readings_per_trial = effects_readings(rig);

	struct error *error = sampler_run(&sampler, "profile", profiler.chosen.at,
					  profiler.chosen.count, &rounds);

	result->kind = RESULT_PROFILE;
	result->complete = !error && !sampler.out_of_time;
	if (sampler.log.count)
		conclude(&profiler, &sampler, earlier, result);
	if (!error && !result->pages.count)
		return error_new(STATUS_FAILED, "use --backend evict",
				 "none of the selected pages can be %s",
				 rig_moves(rig) ? "moved" : "made non-cacheable");
	return error;
}

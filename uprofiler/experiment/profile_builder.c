#include "experiment/profile_builder.h"

#include <math.h>
#include <sys/param.h>

#include "experiment/event_deltas.h"
#include "experiment/page_names.h"
#include "experiment/profile_match.h"
#include "util/text.h"

/* A profile is too noisy if its significant pages' margins exceed this share of their impacts. */
#define MAX_RELATIVE_MARGIN 0.3
/* Without significant pages, it is too noisy if the mean margin could hide a larger impact. */
#define MAX_HIDDEN_IMPACT 0.02

/*
 * Turns the time that a page adds when it is uncached into its impact. In keep mode that is the
 * share of the longer time which caching the page saves: added / (1 + added).
 */
static struct estimate impact_of(const struct experiment *experiment, struct estimate added)
{
	if (!experiment_keeps_others_cached(experiment))
		return added;
	return (struct estimate){ added.value / (1 + fmax(added.value, 0)),
				  added.low / (1 + fmax(added.low, 0)),
				  added.high / (1 + fmax(added.high, 0)) };
}

/* Returns, for each page of the footprint, the smallest measured group that has it, or NULL. */
static const struct group **find_groups(const struct experiment *experiment,
					const struct search *search)
{
	const struct group **groups =
		xcalloc(experiment->session.footprint.pages.count, sizeof(const struct group *));

	vec_each(group, &search->groups) {
		for (size_t i = group->first; !group->split && i < group->first + group->count; i++)
			groups[search->candidates.at[i].page] = search_evidence(search, group);
	}
	return groups;
}

/*
 * Merges the @earlier record into @page. Samples of the page alone are added. Of two estimates from
 * groups, the one with the lower upper bound is kept.
 */
static void merge_earlier(struct page_record *page, const struct page_record *earlier)
{
	if (earlier->trials.count) {
		page->group_pages = 1;
		vec_each(sample, &earlier->trials)
			vec_append(&page->trials, *sample);
	} else if (!page->group_pages || earlier->impact.high < page->impact.high) {
		page->group_pages = earlier->group_pages;
		page->impact = earlier->impact;
	}
}

/*
 * Returns the record in @earlier, or NULL, for each page of the footprint. Records of pages outside
 * the footprint are moved to @result, and the controls are copied to it.
 */
static const struct page_record **take_earlier(const struct experiment *experiment,
					       struct profile *earlier, struct profile *result)
{
	const struct page_record **records = xcalloc(experiment->session.footprint.pages.count,
						     sizeof(const struct page_record *));

	if (!earlier)
		return records;

	AUTO_FREE uint32_t *indices = match_pages(experiment, earlier);

	for (size_t i = 0; i < earlier->pages.count; i++) {
		if (indices[i] != MATCH_NONE) {
			records[indices[i]] = &earlier->pages.at[i];
			continue;
		}
		vec_append(&result->pages, earlier->pages.at[i]);
		earlier->pages.at[i] = (struct page_record){ 0 };
	}
	vec_each(sample, &earlier->controls)
		vec_append(&result->controls, *sample);
	result->method.trials = earlier->method.trials;
	return records;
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

/*
 * Computes the impact and significance of each page that was measured alone. Returns how many of
 * them have too few samples for the significance test.
 */
static size_t compute_impacts(const struct experiment *experiment, struct profile *result)
{
	VEC(sample_list) samples AUTO_VEC = { 0 };
	size_t few = 0;

	vec_each(page, &result->pages) {
		if (page->trials.count)
			vec_append(&samples, page->trials);
	}

	AUTO_FREE struct comparison *comparisons = xcalloc(samples.count, sizeof(*comparisons));
	const struct comparison *next = comparisons;

	compare_subjects(samples.at, samples.count, &result->controls,
			 experiment_direction(experiment), comparisons);
	vec_each(page, &result->pages) {
		if (!page->trials.count)
			continue;
		page->impact = impact_of(experiment, next->change);
		page->significant = next++->significant;
		summarize_times(page);
		few += page->samples < COMPARE_FEW_SAMPLES;
	}
	return few;
}

/*
 * Returns whether the intervals are wide relative to the impacts or, if no page is significant, too
 * wide to conclude that no page matters.
 */
static bool is_too_scattered(const struct profile *result)
{
	double impacts = 0, margins = 0, all_margins = 0, count = 0;

	vec_each(page, &result->pages) {
		double margin = page->trials.count ? page->impact.high - page->impact.value : 0;

		all_margins += margin;
		count += page->trials.count > 0;
		margins += page->significant ? margin : 0;
		impacts += page->significant ? page->impact.value : 0;
	}
	if (impacts)
		return margins > MAX_RELATIVE_MARGIN * impacts;
	return (count ? all_margins / count : compare_noise(&result->controls)) > MAX_HIDDEN_IMPACT;
}

/*
 * Sorts the pages by --rank-by. If that event or phase never occurred, they stay sorted by time,
 * and event_deltas_compute() has already warned.
 */
static void sort_pages(const struct experiment *experiment, struct profile *result)
{
	AUTO_FREE char *name = text_utf8(experiment->spec.rank_by);

	error_free(profile_rank_by(result, "time"));
	error_free(profile_rank_by(result, name));
}

typedef VEC(uint32_t) subject_list;

/*
 * Adds a record for each measured page to @result, and its sampler subject to @subjects. Returns
 * how many pages in @regions were not measured.
 */
static size_t add_pages(const struct experiment *experiment, const struct search *search,
			struct profile *earlier, unsigned int regions, subject_list *subjects,
			struct profile *result)
{
	const struct footprint *footprint = &experiment->session.footprint;
	AUTO_FREE const struct group **groups = find_groups(experiment, search);
	AUTO_FREE const struct page_record **before = take_earlier(experiment, earlier, result);
	CLEANUP(page_names_deinit) struct page_names names = page_names_find(&experiment->session);
	size_t missed = 0;

	for (size_t i = 0; i < footprint->pages.count; i++) {
		const struct group *group = groups[i];
		bool alone = group && group->count == 1;

		if (experiment_refusal(experiment, i))
			continue;
		if (!group && !before[i]) {
			missed += regions >> footprint->pages.at[i].region & 1;
			continue;
		}

		struct page_record page = page_names_record(&names, i);

		page.group_pages = group ? group->count : 0;
		if (group && !alone)
			page.impact = impact_of(experiment, search_share(search, group));
		if (before[i] && (!alone || before[i]->trials.count))
			merge_earlier(&page, before[i]);
		for (size_t j = 0; alone && j < group->samples.count; j++)
			vec_append(&page.trials, group->samples.at[j]);
		vec_append(&result->pages, page);
		vec_push(subjects, alone ? group - search->groups.at : SUBJECT_CONTROL);
	}
	return missed;
}

void profile_make_records(const struct experiment *experiment, const struct sampler *sampler,
			  const struct search *search, struct profile *earlier,
			  struct profile *result)
{
	unsigned int regions =
		experiment->spec.regions | (earlier ? method_regions(&earlier->method) : 0);
	subject_list subjects AUTO_VEC = { 0 };
	size_t missed = add_pages(experiment, search, earlier, regions, &subjects, result);

	vec_each(sample, &search->controls)
		vec_append(&result->controls, *sample);
	if (!result->pages.count)
		return;

	experiment_describe(experiment, sampler, experiment->spec.mode, &result->controls,
			    &result->head, &result->method);
	result->method.others_cached = experiment_keeps_others_cached(experiment);
	free(result->method.regions);
	result->method.regions = regions_format(regions);
	result->head.complete &= !missed;

	size_t few = compute_impacts(experiment, result);

	if (few && search->undersampled)
		warning_add(&result->head.warnings, "few_samples", "add more with --append",
			    "%s had fewer than %d samples, too few to tell impact from chance",
			    text_count(MIN(few, search->undersampled), "page").text,
			    COMPARE_FEW_SAMPLES);
	event_deltas_compute(experiment, sampler, search->groups.count, subjects.at, result);
	sort_pages(experiment, result);
	sampler_warn(sampler, &result->controls, is_too_scattered(result), &result->head.warnings);
	if (missed)
		warning_add(&result->head.warnings, "unmeasured_pages",
			    "measure them with --append",
			    "the profile lacks %s that the search did not reach",
			    text_count(missed, "touched page").text);
}

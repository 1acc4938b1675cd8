#include "search/search.h"

#include <math.h>
#include <sys/param.h>

#include "stats/summary.h"
#include "util/clock.h"

/* With up to so many pages, groups would save little. More are spared if -n asks for samples. */
#define FEW_PAGES 48U
#define FEW_PAGES_WITH_SAMPLES 512U
#define FIRST_GROUPS 256U
#define MIN_FIRST_GROUPS 8U

#define MAX_TRIALS 2800U
#define MAX_SAMPLES 30U
/* The search for more pages ends after so many trials without a find. */
#define TIMEOUT 400U
/* Large groups are split a few at a time, so that the best are followed to the end first. */
#define PARTS_PER_ROUND 64U
/* A larger group is split only if it shows an effect. */
#define MAX_PAGES_ON_SPEC 16U

/* A margin may be a share of the page's impact, or of that of the page at this rank. */
#define RELATIVE_MARGIN 0.25
#define TYPICAL_RANK 10U
#define TYPICAL_MARGIN 0.15
#define MIN_MARGIN 0.01
#define MINOR_TOLERANCES 2
#define MINOR_SAMPLES 8U
#define CLEAR_SIGMAS 3
#define STANDING_OUT 2

struct step {
	uint32_t group;
	bool splits;
	double priority;
};

typedef VEC(struct step) step_list;

struct searcher {
	struct search *search;
	struct sampler *sampler;
	struct progress progress;
	VEC(uint32_t) pages; /* of the candidates */
	VEC(uint32_t) round;
	double tolerance; /* an impact or a margin below this changes nothing */
	double noise;
	double background; /* the effect of the usual group, over its bulk() */
	size_t finds;
	uint64_t trials_at_find, max_trials, expected_trials;
	uint64_t start_ns;
};

static double ns_per_trial(const struct searcher *searcher)
{
	return (double)(clock_now_ns() - searcher->start_ns) /
	       (double)MAX(searcher->sampler->trials, 1U);
}

static struct error *group_trial(void *context, uint32_t subject, struct outcome *outcome)
{
	const struct searcher *searcher = context;
	const struct search *search = searcher->search;
	const struct group *group =
		subject == SUBJECT_CONTROL ? &(struct group){ 0 } : &search->groups.at[subject];

	return search->trial(search->context, searcher->pages.at + group->first, group->count,
			     outcome);
}

/* The sampler sees one round at a time, so this puts the whole search in its place. */
static void report(void *context, const char *stage, uint64_t done, uint64_t total,
		   UNUSED double left_ns)
{
	const struct searcher *searcher = context;
	const struct sampler *sampler = searcher->sampler;
	uint64_t left =
		MAX(sampler->trials + total - done, searcher->expected_trials) - sampler->trials;

	if (searcher->progress.report)
		searcher->progress.report(
			searcher->progress.context, stage, sampler->trials, sampler->trials + left,
			fmin((double)left * ns_per_trial(searcher), sampler_left_ns(sampler)));
}

static bool is_among(const struct group *group, bool alone)
{
	return group->samples.count && (group->count == 1) == alone;
}

static void compare_groups(struct search *search, bool alone)
{
	VEC(sample_list) samples AUTO_VEC = { 0 };

	vec_each(group, &search->groups) {
		if (is_among(group, alone))
			vec_append(&samples, group->samples);
	}
	if (!samples.count)
		return;

	AUTO_FREE struct comparison *comparisons = xcalloc(samples.count, sizeof(*comparisons));
	const struct comparison *next = comparisons;

	compare_subjects(samples.at, samples.count, &search->controls, search->direction,
			 comparisons);
	vec_each(group, &search->groups) {
		if (is_among(group, alone))
			group->effect = *next++;
	}
}

/* Single pages are judged among themselves, as they will be in the profile. */
static void evaluate(struct search *search, const struct sampler *sampler)
{
	AUTO_FREE sample_list *samples = xcalloc(search->groups.count, sizeof(*samples));

	search->controls.count = 0;
	sampler_collect(sampler, samples, &search->controls);
	vec_each(group, &search->groups) {
		vec_free(&group->samples);
		group->samples = samples[group - search->groups.at];
	}
	compare_groups(search, true);
	compare_groups(search, false);
}

static int descending(const void *a, const void *b)
{
	return ORDER(*(const double *)b, *(const double *)a);
}

/* How the effect of a group grows with its size, if its pages are alike. */
static double bulk(const struct search *search, const struct group *group)
{
	return search->dilutes ? sqrt(group->count) : group->count;
}

/* Noise mostly adds time, so of a few samples the smallest change is the one to believe. */
static double sure_change(const struct searcher *searcher, const struct group *group)
{
	double min = INFINITY;

	if (group->samples.count > COMPARE_FEW_SAMPLES)
		return group->effect.change.value;
	vec_each(sample, &group->samples)
		min = fmin(min,
			   searcher->search->direction * (sample->ns / sample->reference_ns - 1));
	return min;
}

static bool is_promising(const struct searcher *searcher, const struct group *page)
{
	struct estimate change = page->effect.change;

	/* An interval can be wide for a while, if impacts scatter or outliers seem to. */
	return change.value > searcher->tolerance / 2 &&
	       (change.low > COMPARE_MIN_CHANGE ||
		sure_change(searcher, page) > CLEAR_SIGMAS * searcher->noise);
}

static void find_scales(struct searcher *searcher)
{
	const struct search *search = searcher->search;
	VEC(double) impacts AUTO_VEC = { 0 };
	VEC(double) levels AUTO_VEC = { 0 };

	searcher->noise = search->controls.count ? compare_noise(&search->controls) : 0;
	vec_each(group, &search->groups) {
		if (group->count == 1 && group->samples.count &&
		    sure_change(searcher, group) > CLEAR_SIGMAS * searcher->noise)
			vec_push(&impacts, sure_change(searcher, group));
		if (group->parent == GROUP_NONE && group->count > 1 && group->samples.count)
			vec_push(&levels, group->effect.change.value / bulk(search, group));
	}
	vec_sort(&impacts, descending);
	searcher->tolerance = fmax(
		MIN_MARGIN,
		impacts.count < TYPICAL_RANK ? 0 : TYPICAL_MARGIN * impacts.at[TYPICAL_RANK - 1]);
	searcher->background = levels.count ? fmax(summary_median(levels.at, levels.count), 0) : 0;
}

static void take_stock(struct searcher *searcher)
{
	size_t finds = 0;

	find_scales(searcher);
	vec_each(group, &searcher->search->groups)
		finds += group->count == 1 && group->samples.count >= COMPARE_FEW_SAMPLES &&
			 is_promising(searcher, group) &&
			 group->effect.change.value > searcher->tolerance;
	if (finds > searcher->finds || !searcher->trials_at_find)
		searcher->trials_at_find = searcher->sampler->trials;
	searcher->finds = MAX(searcher->finds, finds);
}

static bool has_timeout(const struct searcher *searcher)
{
	return searcher->sampler->trials - searcher->trials_at_find < TIMEOUT;
}

/* Whether a group seems to hold more than ordinary pages. Such a lead is followed to its end. */
static bool stands_out(const struct searcher *searcher, const struct group *group)
{
	return sure_change(searcher, group) - CLEAR_SIGMAS * searcher->noise >
	       STANDING_OUT * searcher->background * bulk(searcher->search, group);
}

static bool has_promising_neighbors(const struct searcher *searcher, const struct group *page)
{
	const group_list *groups = &searcher->search->groups;

	return page > groups->at && page + 1 < groups->at + groups->count && page[-1].count == 1 &&
	       page[1].count == 1 && is_promising(searcher, page - 1) &&
	       is_promising(searcher, page + 1);
}

static bool wants_sample(const struct searcher *searcher, const struct group *page)
{
	uint64_t asked = searcher->search->samples, taken = page->samples.count;
	struct estimate change = page->effect.change;

	if (taken >= (asked ?: MAX_SAMPLES))
		return false;
	if (asked)
		return taken < COMPARE_FEW_SAMPLES || change.high > COMPARE_MIN_CHANGE;
	if (page->effect.significant)
		return taken < COMPARE_FEW_SAMPLES ||
		       change.high - change.value >
			       fmax(searcher->tolerance, RELATIVE_MARGIN * change.value);
	/* Proof would not change the place of a minor page in the list. */
	if (taken >= MINOR_SAMPLES && change.high - change.value < searcher->tolerance &&
	    change.value < MINOR_TOLERANCES * searcher->tolerance)
		return false;
	if (is_promising(searcher, page))
		return true;
	/* One sample can be too low, when the controls around it were disturbed. */
	if (taken < COMPARE_FEW_SAMPLES &&
	    (change.high < 0 || has_promising_neighbors(searcher, page)))
		return true;
	return change.value + searcher->noise / sqrt((double)taken) > searcher->tolerance &&
	       has_timeout(searcher);
}

static void consider(const struct searcher *searcher, uint32_t index, step_list *steps)
{
	const struct search *search = searcher->search;
	const struct group *group = &search->groups.at[index];
	struct estimate change = group->effect.change;
	/* Only a page that is in constant use loses as much as the group's size. */
	double potential = change.high * (search->dilutes ? sqrt(group->count) : 1);
	double per_sample = potential / (double)group->samples.count;
	bool is_lead = stands_out(searcher, group);

	if (group->count == 1) {
		if (wants_sample(searcher, group))
			vec_push(steps, index, false, per_sample);
		return;
	}
	if (potential < searcher->tolerance || !(has_timeout(searcher) || is_lead))
		return;
	/* A second sample is cheaper than following an outlier. */
	if ((is_lead || change.low > 0) ? group->samples.count > 1 :
					  search->dilutes && group->count <= MAX_PAGES_ON_SPEC)
		vec_push(steps, index, true, potential);
	else if (group->samples.count < (search->dilutes ? 2 : MAX_SAMPLES))
		vec_push(steps, index, false, per_sample);
}

static int by_priority(const void *left, const void *right)
{
	const struct step *a = left, *b = right;

	return ORDER(b->priority, a->priority) ?: ORDER(a->group, b->group);
}

/* How many subjects the next round has room for, beside its controls. */
static size_t capacity_in_round(const struct searcher *searcher)
{
	const struct sampler *sampler = searcher->sampler;
	double by_count = (double)searcher->max_trials - (double)sampler->trials;
	/* Half, so that the last trials can follow up on the ones before. */
	double by_time =
		fmax(sampler_left_ns(sampler) / ns_per_trial(searcher) / 2, MIN_FIRST_GROUPS);

	return (size_t)fmax(0.75 * fmin(by_count, by_time), 0);
}

static void plan_round(struct searcher *searcher)
{
	group_list *groups = &searcher->search->groups;
	step_list steps AUTO_VEC = { 0 };
	size_t capacity = capacity_in_round(searcher), large_parts = 0;

	searcher->round.count = 0;
	for (uint32_t i = 0; i < groups->count; i++) {
		if (!groups->at[i].split)
			consider(searcher, i, &steps);
	}
	vec_sort(&steps, by_priority);
	vec_each(step, &steps) {
		size_t parts = step->splits ? groups_parts(&groups->at[step->group]) : 1;
		bool large = step->splits && parts < groups->at[step->group].count;
		/* Samples that the user asked for are taken whatever they cost. */
		bool owed = searcher->search->samples && groups->at[step->group].count == 1 &&
			    is_promising(searcher, &groups->at[step->group]);

		if ((searcher->round.count + parts > capacity && !owed) ||
		    (large && large_parts >= PARTS_PER_ROUND))
			continue;
		large_parts += large ? parts : 0;
		if (step->splits)
			groups_split(groups, step->group);
		for (size_t part = 0; part < parts; part++)
			vec_push(&searcher->round,
				 step->splits ? groups->count - 1 - part : step->group);
	}
}

static void form_groups(struct searcher *searcher)
{
	struct search *search = searcher->search;
	size_t count = search->candidates.count;
	/* Under a deadline, the first round leaves half of the time for the others. */
	double affordable = sampler_left_ns(searcher->sampler) / fmax(search->trial_ns, 1) / 3;
	size_t wanted = (size_t)fmax(fmin(affordable, FIRST_GROUPS), MIN_FIRST_GROUPS);
	size_t few = search->samples ? FEW_PAGES_WITH_SAMPLES :
				       MIN(search->dilutes ? FIRST_GROUPS : FEW_PAGES, wanted);
	bool alone = search->exhaustive || count <= few;

	if (alone)
		groups_form(&search->groups, &search->candidates, count, 1);
	else
		groups_form(&search->groups, &search->candidates, MIN(wanted, count - 1),
			    search->max_pages ?: SIZE_MAX);
	vec_each(candidate, &search->candidates)
		vec_push(&searcher->pages, candidate->page);
	for (uint32_t i = 0; i < search->groups.count; i++)
		vec_push(&searcher->round, i);

	uint64_t min = search->groups.count * (alone ? search->samples ?: 1 : 1);

	searcher->max_trials =
		MAX(MAX_TRIALS * MAX(search->samples, 5U) / 5, alone ? 4 * min : 2 * min);
	searcher->expected_trials = MAX(min * 5 / 4, MIN(search->groups.count * 5, MAX_TRIALS / 2));
}

static struct error *run_rounds(struct searcher *searcher)
{
	struct sampler *sampler = searcher->sampler;

	sampler->progress = (struct progress){ report, searcher };
	while (searcher->round.count && !sampler->out_of_time) {
		struct error *error = sampler_run(sampler, "profile", searcher->round.at,
						  searcher->round.count, &(uint64_t){ 1 });

		evaluate(searcher->search, sampler);
		take_stock(searcher);
		TRY(error);
		sampler->min_controls = 1;
		if (!sampler->out_of_time)
			plan_round(searcher);
	}
	return NULL;
}

static struct error *run_exhaustively(struct searcher *searcher)
{
	struct error *error =
		sampler_run(searcher->sampler, "profile", searcher->round.at, searcher->round.count,
			    &(uint64_t){ searcher->search->samples });

	evaluate(searcher->search, searcher->sampler);
	return error;
}

struct error *search_run(struct search *search, struct sampler *sampler)
{
	struct searcher searcher = { search, sampler, sampler->progress,
				     .start_ns = clock_now_ns() };
	bool all_need_samples = search->exhaustive || search->samples;

	sampler->trial = group_trial;
	sampler->context = &searcher;
	form_groups(&searcher);

	struct error *error =
		search->exhaustive ? run_exhaustively(&searcher) : run_rounds(&searcher);

	vec_each(group, &search->groups) {
		if (group->count == 1 && group->samples.count &&
		    group->samples.count < COMPARE_FEW_SAMPLES)
			search->unproven += all_need_samples || is_promising(&searcher, group);
	}
	sampler->progress = searcher.progress;
	sampler->context = NULL;
	vec_free(&searcher.pages);
	vec_free(&searcher.round);
	return error;
}

void search_deinit(struct search *search)
{
	vec_free(&search->candidates);
	groups_deinit(&search->groups);
	vec_free(&search->controls);
}

const struct group *search_evidence(const struct search *search, const struct group *group)
{
	while (group && !group->samples.count)
		group = group->parent == GROUP_NONE ? NULL : &search->groups.at[group->parent];
	return group;
}

struct estimate search_share(const struct search *search, const struct group *group)
{
	struct estimate change = group->effect.change;
	double max = fmax(change.value, 0) + change.high - change.value;

	return (struct estimate){ change.value / group->count, fmin(change.low, 0),
				  max * (search->dilutes ? group->count : 1) };
}

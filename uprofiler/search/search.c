#include "search/search.h"

#include <math.h>
#include <sys/param.h>

#include "stats/summary.h"
#include "util/clock.h"

/*
 * Up to this many pages are each tested alone, because groups would save little. Under a back end
 * that dilutes, the limit is FIRST_GROUPS. The second limit applies if -n asks for a number of
 * samples.
 */
#define MAX_UNGROUPED_PAGES 48U
#define MAX_UNGROUPED_PAGES_WITH_SAMPLES 512U
/* The number of groups in the first round. A deadline can lower it as far as the minimum. */
#define FIRST_GROUPS 256U
#define MIN_FIRST_GROUPS 8U

/* The default limits on the trials of a whole search, and on the samples of one page or group. */
#define MAX_TRIALS 2800U
#define MAX_SAMPLES 30U
/* Doubtful pages and groups are given up after this many trials without finding a new page. */
#define MAX_TRIALS_WITHOUT_FIND 400U
/* The most parts that one round makes of large groups, so that the best are followed up first. */
#define PARTS_PER_ROUND 64U
/* With dilution, a group up to this size is split even if it shows no effect. */
#define MAX_SPECULATIVE_PAGES 16U

/*
 * A significant page is sampled until its margin is within this fraction of its impact, or within
 * the tolerance.
 */
#define RELATIVE_MARGIN 0.25
/* tolerance = max(MIN_TOLERANCE, TOLERANCE_FRACTION * the TOLERANCE_RANK-th largest impact) */
#define TOLERANCE_RANK 10U
#define TOLERANCE_FRACTION 0.15
#define MIN_TOLERANCE 0.01
/* An impact below this many tolerances gets no more than MINOR_SAMPLES to become significant. */
#define MINOR_TOLERANCES 2
#define MINOR_SAMPLES 8U
/* A change is clearly above the noise if it exceeds this many standard deviations. */
#define CLEAR_SIGMAS 3
/* A group stands out if its effect exceeds this multiple of a typical group's of its size. */
#define STAND_OUT_FACTOR 2

/* A possible action for the next round: to sample a group again, or to split it. */
struct step {
	uint32_t group;
	bool splits;
	double priority;
};

typedef VEC(struct step) step_list;

struct searcher {
	struct search *search;
	struct sampler *sampler;
	struct progress progress; /* the caller's callback */
	VEC(uint32_t) pages; /* the candidates' pages, in the same order */
	VEC(uint32_t) round; /* the groups to test in the next round */
	double tolerance; /* an impact or a margin below this is negligible */
	double noise; /* the controls' standard deviation, as a fraction of their time */
	double background; /* the median of effect / size_factor() over the first groups */
	size_t finds; /* the largest number of pages so far that seemed to matter */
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

/* Reports the progress of the whole search, since the sampler knows only the current round. */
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

static bool is_compared(const struct group *group, bool alone)
{
	return group->samples.count && (group->count == 1) == alone;
}

/* Computes the effects of the sampled single pages if @alone, or else of the larger groups. */
static void compare_groups(struct search *search, bool alone)
{
	VEC(sample_list) samples AUTO_VEC = { 0 };

	vec_each(group, &search->groups) {
		if (is_compared(group, alone))
			vec_append(&samples, group->samples);
	}
	if (!samples.count)
		return;

	AUTO_FREE struct comparison *comparisons = xcalloc(samples.count, sizeof(*comparisons));
	const struct comparison *next = comparisons;

	compare_subjects(samples.at, samples.count, &search->controls, search->direction,
			 comparisons);
	vec_each(group, &search->groups) {
		if (is_compared(group, alone))
			group->effect = *next++;
	}
}

/*
 * Recomputes all effects from the sampler's log. Single pages are compared apart from larger
 * groups, as they will be in the profile.
 */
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

/* Returns the factor by which the effect of a group of equal pages grows with its size. */
static double size_factor(const struct search *search, const struct group *group)
{
	return search->dilutes ? sqrt(group->count) : group->count;
}

/*
 * Returns a cautious estimate of a group's change. With few samples this is the smallest of them,
 * because noise mostly adds time.
 */
static double cautious_change(const struct searcher *searcher, const struct group *group)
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

	/*
	 * Scatter or outliers can keep an interval wide, so a change well above the noise counts
	 * too.
	 */
	return change.value > searcher->tolerance / 2 &&
	       (change.low > COMPARE_MIN_CHANGE ||
		cautious_change(searcher, page) > CLEAR_SIGMAS * searcher->noise);
}

/* Updates the noise, the tolerance and the background from the samples so far. */
static void update_thresholds(struct searcher *searcher)
{
	const struct search *search = searcher->search;
	VEC(double) impacts AUTO_VEC = { 0 };
	VEC(double) levels AUTO_VEC = { 0 };

	searcher->noise = search->controls.count ? compare_noise(&search->controls) : 0;
	vec_each(group, &search->groups) {
		if (group->count == 1 && group->samples.count &&
		    cautious_change(searcher, group) > CLEAR_SIGMAS * searcher->noise)
			vec_push(&impacts, cautious_change(searcher, group));
		if (group->parent == GROUP_NONE && group->count > 1 && group->samples.count)
			vec_push(&levels, group->effect.change.value / size_factor(search, group));
	}
	vec_sort(&impacts, descending);
	searcher->tolerance =
		fmax(MIN_TOLERANCE, impacts.count < TOLERANCE_RANK ?
					    0 :
					    TOLERANCE_FRACTION * impacts.at[TOLERANCE_RANK - 1]);
	searcher->background = levels.count ? fmax(summary_median(levels.at, levels.count), 0) : 0;
}

/* Updates the thresholds, and notes the trial count if more pages seem to matter than before. */
static void update_finds(struct searcher *searcher)
{
	size_t finds = 0;

	update_thresholds(searcher);
	vec_each(group, &searcher->search->groups)
		finds += group->count == 1 && group->samples.count >= COMPARE_FEW_SAMPLES &&
			 is_promising(searcher, group) &&
			 group->effect.change.value > searcher->tolerance;
	if (finds > searcher->finds || !searcher->trials_at_find)
		searcher->trials_at_find = searcher->sampler->trials;
	searcher->finds = MAX(searcher->finds, finds);
}

static bool found_page_recently(const struct searcher *searcher)
{
	return searcher->sampler->trials - searcher->trials_at_find < MAX_TRIALS_WITHOUT_FIND;
}

/*
 * Whether a group's effect is clearly above that of ordinary pages. Such a group is followed up
 * even after the search has stopped finding pages.
 */
static bool stands_out(const struct searcher *searcher, const struct group *group)
{
	return cautious_change(searcher, group) - CLEAR_SIGMAS * searcher->noise >
	       STAND_OUT_FACTOR * searcher->background * size_factor(searcher->search, group);
}

static bool has_promising_neighbors(const struct searcher *searcher, const struct group *page)
{
	const group_list *groups = &searcher->search->groups;

	return page > groups->at && page + 1 < groups->at + groups->count && page[-1].count == 1 &&
	       page[1].count == 1 && is_promising(searcher, page - 1) &&
	       is_promising(searcher, page + 1);
}

/* Whether a single page should get another sample. */
static bool wants_sample(const struct searcher *searcher, const struct group *page)
{
	uint64_t requested = searcher->search->samples, taken = page->samples.count;
	struct estimate change = page->effect.change;

	if (taken >= (requested ?: MAX_SAMPLES))
		return false;
	if (requested)
		return taken < COMPARE_FEW_SAMPLES || change.high > COMPARE_MIN_CHANGE;
	if (page->effect.significant)
		return taken < COMPARE_FEW_SAMPLES ||
		       change.high - change.value >
			       fmax(searcher->tolerance, RELATIVE_MARGIN * change.value);
	/* Reaching significance would not change a minor page's place in the ranking. */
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
	       found_page_recently(searcher);
}

/* Adds a step for the group at @index to @steps, unless it is not worth more trials. */
static void propose_step(const struct searcher *searcher, uint32_t index, step_list *steps)
{
	const struct search *search = searcher->search;
	const struct group *group = &search->groups.at[index];
	struct estimate change = group->effect.change;
	/*
	 * This estimates the largest impact that one page of the group could have. Dilution is
	 * taken to be sqrt(size), because only a page in constant use is diluted by the full size.
	 */
	double potential = change.high * (search->dilutes ? sqrt(group->count) : 1);
	double per_sample = potential / (double)group->samples.count;
	bool outstanding = stands_out(searcher, group);

	if (group->count == 1) {
		if (wants_sample(searcher, group))
			vec_push(steps, index, false, per_sample);
		return;
	}
	if (potential < searcher->tolerance || !(found_page_recently(searcher) || outstanding))
		return;
	/* A group is sampled twice before it is split, which is cheaper than chasing an outlier. */
	if ((outstanding || change.low > 0) ?
		    group->samples.count > 1 :
		    search->dilutes && group->count <= MAX_SPECULATIVE_PAGES)
		vec_push(steps, index, true, potential);
	else if (group->samples.count < (search->dilutes ? 2 : MAX_SAMPLES))
		vec_push(steps, index, false, per_sample);
}

static int by_priority(const void *left, const void *right)
{
	const struct step *a = left, *b = right;

	return ORDER(b->priority, a->priority) ?: ORDER(a->group, b->group);
}

/* Returns how many subjects the next round may have, leaving a quarter for its controls. */
static size_t round_capacity(const struct searcher *searcher)
{
	const struct sampler *sampler = searcher->sampler;
	double by_count = (double)searcher->max_trials - (double)sampler->trials;
	/* A round takes at most half of the time left, so that later rounds can follow up on it. */
	double by_time =
		fmax(sampler_left_ns(sampler) / ns_per_trial(searcher) / 2, MIN_FIRST_GROUPS);

	return (size_t)fmax(0.75 * fmin(by_count, by_time), 0);
}

/* Chooses the groups of the next round: the steps of highest priority that fit. */
static void plan_round(struct searcher *searcher)
{
	group_list *groups = &searcher->search->groups;
	step_list steps AUTO_VEC = { 0 };
	size_t capacity = round_capacity(searcher), large_parts = 0;

	searcher->round.count = 0;
	for (uint32_t i = 0; i < groups->count; i++) {
		if (!groups->at[i].split)
			propose_step(searcher, i, &steps);
	}
	vec_sort(&steps, by_priority);
	vec_each(step, &steps) {
		size_t parts = step->splits ? groups_parts(&groups->at[step->group]) : 1;
		bool large = step->splits && parts < groups->at[step->group].count;
		/* Samples that the user asked for are taken whatever they cost. */
		bool required = searcher->search->samples && groups->at[step->group].count == 1 &&
				is_promising(searcher, &groups->at[step->group]);

		if ((searcher->round.count + parts > capacity && !required) ||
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

/* Forms the groups of the first round, and sets the limit on trials. */
static void form_groups(struct searcher *searcher)
{
	struct search *search = searcher->search;
	size_t count = search->candidates.count;
	/* Under a deadline, the first round leaves half of the time for the others. */
	double affordable = sampler_left_ns(searcher->sampler) / fmax(search->trial_ns, 1) / 3;
	size_t wanted = (size_t)fmax(fmin(affordable, FIRST_GROUPS), MIN_FIRST_GROUPS);
	size_t few = search->samples ?
			     MAX_UNGROUPED_PAGES_WITH_SAMPLES :
			     MIN(search->dilutes ? FIRST_GROUPS : MAX_UNGROUPED_PAGES, wanted);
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

	uint64_t min_trials = search->groups.count * (alone ? search->samples ?: 1 : 1);

	searcher->max_trials = MAX(MAX_TRIALS * MAX(search->samples, 5U) / 5,
				   alone ? 4 * min_trials : 2 * min_trials);
	searcher->expected_trials =
		MAX(min_trials * 5 / 4, MIN(search->groups.count * 5, MAX_TRIALS / 2));
}

static struct error *run_rounds(struct searcher *searcher)
{
	struct sampler *sampler = searcher->sampler;

	sampler->progress = (struct progress){ report, searcher };
	while (searcher->round.count && !sampler->out_of_time) {
		struct error *error = sampler_run(sampler, "profile", searcher->round.at,
						  searcher->round.count, &(uint64_t){ 1 });

		evaluate(searcher->search, sampler);
		update_finds(searcher);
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
			search->undersampled += all_need_samples || is_promising(&searcher, group);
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
	double group_high = fmax(change.value, 0) + change.high - change.value;

	return (struct estimate){ change.value / group->count, fmin(change.low, 0),
				  group_high * (search->dilutes ? group->count : 1) };
}

#include "experiment/cold_start.h"

#include <sys/param.h>

#include "experiment/page_names.h"
#include "platform/memory.h"
#include "search/cold_search.h"
#include "util/clock.h"

/* A search takes as many trials as fit in the budget, within these limits. */
#define BUDGET_NS (1.4 * NS_PER_S)
/* Live trials are spaced out, and their calls may differ in work, so they get longer. */
#define LIVE_BUDGET_NS (8.0 * NS_PER_S)
#define LIVE_PILOT_PAIRS 12
#define DISTURBED_BUDGET_NS (4.0 * NS_PER_S)
#define MIN_TRIALS 120U
#define MAX_TRIALS 4000U
/* Each sample that -n asks for stands for this many trials. */
#define TRIALS_PER_SAMPLE 40U
/* Before a search for pages, objects are measured only if a time limit leaves this many calls. */
#define MIN_CALLS_UNDER_LIMIT 60
/* The objects do not add up if their sum is off by this share of the whole, beyond the noise. */
#define MAX_SUM_ERROR 0.15

struct named_page {
	uint32_t index; /* into the footprint */
	uint64_t family;
	char *object;
};

struct cold_start_state {
	struct experiment *experiment;
	const struct disturbance *disturbance; /* or NULL to flush the pages */
	struct page_names names;
	VEC(struct named_page) pages; /* in the order of search.pages */
	struct cold_search search;
};

static void state_deinit(struct cold_start_state *state)
{
	page_names_deinit(&state->names);
	vec_each(page, &state->pages)
		free(page->object);
	vec_free(&state->pages);
	cold_search_deinit(&state->search);
}

/* Allocations form one family for each region, and other objects one for each file and region. */
static uint64_t family_of(const struct page *page)
{
	bool is_allocated = page->region == REGION_HEAP || page->region == REGION_ANON;

	return (uint64_t)page->region << 40 | (uint64_t)page->executable << 32 |
	       (is_allocated ? 0 : page->mapping);
}

static int by_object(const void *left, const void *right)
{
	const struct named_page *a = left, *b = right;

	return ORDER(a->family, b->family)	    ?:
		       strcmp(a->object, b->object) ?:
						      ORDER(a->index, b->index);
}

static struct error *run_trial(void *context, const uint32_t *pages, size_t count,
			       struct outcome *outcome)
{
	const struct cold_start_state *state = context;

	return experiment_trial(state->experiment,
				&(struct selection){ pages, count, .width = count,
						     .disturbance = state->disturbance },
				outcome);
}

static void state_init(struct cold_start_state *state, struct experiment *experiment,
		       const uint32_t *pages, size_t count)
{
	const struct session *session = &experiment->session;
	const struct footprint *footprint = &session->footprint;
	struct cold_page last = { 0 };

	*state = (struct cold_start_state){
		experiment,
		.names = page_names_find(&experiment->session),
		.search = { run_trial, state, .random = { experiment->spec.seed },
			    .progress = experiment->spec.progress, .budget_ns = BUDGET_NS,
			    .min_trials = MIN_TRIALS, .max_trials = MAX_TRIALS,
			    .deadline_ns = experiment->deadline_ns },
	};
	if (session->restart->uses_real_calls) {
		state->search.budget_ns =
			session->target.spec.pid ? LIVE_BUDGET_NS : LIVE_BUDGET_NS / 2;
		state->search.pilot_pairs = LIVE_PILOT_PAIRS;
	}
	/* A fifth of the calls is left for the survey of the pages, and for those that cannot be
	 * used. */
	if (session->live_trials.expected_calls)
		state->search.max_trials =
			MIN(session->live_trials.expected_calls / 5 * 4, MAX_TRIALS);
	for (size_t i = 0; i < count; i++)
		vec_push(&state->pages, pages[i], family_of(&footprint->pages.at[pages[i]]),
			 page_names_object(&state->names, pages[i]));
	vec_sort(&state->pages, by_object);
	vec_each(page, &state->pages) {
		bool is_first = page == state->pages.at;

		last.id = page->index;
		last.family += !is_first && page->family != page[-1].family;
		last.object += !is_first && strcmp(page->object, page[-1].object) != 0;
		vec_append(&state->search.pages, last);
	}
}

/* Returns the name of the object that has the most pages of @cost. */
static const char *largest_object(const struct cold_start_state *state,
				  const struct cold_cost *cost)
{
	const struct cold_page *pages = state->search.pages.at;
	size_t best = cost->first, best_count = 0, count = 0;

	for (size_t i = cost->first; i < cost->first + cost->count; i++) {
		count = i > cost->first && pages[i].object == pages[i - 1].object ? count + 1 : 1;
		if (count > best_count) {
			best_count = count;
			best = i;
		}
	}
	return state->pages.at[best].object;
}

static void add_object(const struct cold_start_state *state, const struct cold_cost *cost,
		       struct profile *result)
{
	const struct cold_page *pages = state->search.pages.at + cost->first;
	const char *name = largest_object(state, cost);
	uint32_t others = pages[cost->count - 1].object - pages->object;

	vec_push(&result->objects,
		 others ? xasprintf("%s and %s", name, text_count(others, "other object").text) :
			  xstrdup(name),
		 state->experiment->session.footprint.pages.at[pages->id].region,
		 (int64_t)cost->count, cost->ns, cost->significant,
		 cost->significant && !others ? page_names_source(&state->names, pages->id) : NULL);
}

/* Records the time that the call spends in the kernel, which no placement of its pages changes. */
static void add_kernel_time(const struct session *session, struct cold_start *cold)
{
	const struct discovery *discovery = &session->discovery;
	const struct target *target = &session->target;
	double calls = (double)(1 + target->spec.more_calls);
	double ticks = discovery->syscall_ticks -
		       (double)discovery->syscalls * target->latency.syscall_ticks;
	double faults = 0;

	vec_each(page, &session->footprint.pages)
		faults += page->anonymous && !page->present_at_entry;
	cold->syscalls = llround((double)discovery->syscalls / calls);
	cold->syscall_share =
		isnan(ticks) ?
			NAN :
			fmin(fmax(ticks, 0) * target->counter.ns_per_tick / discovery->call_ns, 1);
	cold->page_faults = llround(faults / calls);
	cold->page_fault_ns = faults ? faults / calls * memory_fault_ns() : 0;
}

static void warn_of_sum(const struct cold_search *search, warning_list *warnings)
{
	struct estimate whole = search->whole_ns, sum = search->sum_ns;
	double noise = hypot(whole.high - whole.value, sum.high - sum.value);
	double allowed =
		fmax(MAX_SUM_ERROR * whole.value, 2 * COMPARE_MIN_CHANGE * search->warm_ns.value);

	if (sum.value > 0 && whole.value > 0 && fabs(sum.value - whole.value) > noise + allowed)
		warning_add(warnings, "not_additive",
			    "each cost holds for that object alone, so do not add them; \"bbprof "
			    "rank --backend cold\" measures them together",
			    "the objects' cold costs add up to %s, but together they cost %s",
			    text_duration(sum.value).text, text_duration(whole.value).text);
}

static void record_objects(const struct cold_start_state *state, struct profile *result)
{
	const struct cold_search *search = &state->search;
	struct estimate whole = search->whole_ns;
	double warm_ns = search->warm_ns.value;

	if (!search->objects.count)
		return;
	result->cold.warm_ns = search->warm_ns;
	result->cold.cold_ns = (struct estimate){ warm_ns + whole.value, warm_ns + whole.low,
						  warm_ns + whole.high };
	add_kernel_time(&state->experiment->session, &result->cold);
	vec_each(object, &search->objects)
		add_object(state, object, result);
	profile_sort_objects(result);
	if (!state->experiment->emulated)
		warn_of_sum(search, &result->head.warnings);
}

/* Adds a record for each page. The pages of a part share its cost evenly. */
static void record_pages(const struct cold_start_state *state, struct profile *result)
{
	const struct cold_search *search = &state->search;

	vec_each(part, &search->parts) {
		for (size_t i = part->first; i < part->first + part->count; i++) {
			struct page_record page =
				page_names_record(&state->names, search->pages.at[i].id);

			page.impact = estimate_scale(part->ns, 1 / search->warm_ns.value /
								       (double)part->count);
			page.significant = part->significant;
			page.group_pages = (int64_t)part->count;
			vec_append(&result->pages, page);
		}
	}
	error_free(profile_rank_by(result, "time"));
}

/* Fills in the target, machine and method of a profile that the cold search alone has measured. */
static void describe(const struct experiment *experiment, const struct cold_search *search,
		     bool ended_well, struct profile *result)
{
	struct sampler counts = { .trials = search->trials, .out_of_time = search->out_of_time };
	struct sample warm = { search->warm_ns.value, search->warm_ns.value };

	result->head.complete = ended_well && !search->out_of_time;
	experiment_describe(experiment, &counts, MODE_DROP, &(sample_list){ &warm, 1, 1 },
			    &result->head, &result->method);
	result->method.baseline_ns = search->warm_ns;
	text_replace(&result->method.statistic, "Huber regression over pairs of trials");
}

struct error *cold_start_add_objects(struct experiment *experiment, const uint32_t *pages,
				     size_t count, bool has_earlier, struct profile *result,
				     uint64_t *trials)
{
	uint64_t now_ns = clock_now_ns(), samples = experiment->spec.samples;
	uint64_t limit_ns = (MAX(experiment->deadline_ns, now_ns) - now_ns) / 3;

	if (experiment->deadline_ns &&
	    (double)limit_ns < MIN_CALLS_UNDER_LIMIT * experiment->session.discovery.call_ns)
		return NULL;

	CLEANUP(state_deinit) struct cold_start_state state;
	struct cold_search *search = &state.search;
	struct backend *own = experiment->backend;

	state_init(&state, experiment, pages, count);
	search->deadline_ns = experiment->deadline_ns ? now_ns + limit_ns : 0;
	/* -n is meant for the pages, so here it can only shorten the search. */
	if (samples || experiment->emulated) {
		search->max_trials = MIN((samples ?: 1) * TRIALS_PER_SAMPLE, MAX_TRIALS);
		search->min_trials = MIN(search->max_trials, MIN_TRIALS);
	}
	session_end_trials(&experiment->session);
	TRY(backend_open(&cold_ops, &experiment->session.target, &experiment->backend));

	struct error *error = cold_search_run(search);

	/* No search for pages follows an error, so what there is becomes a cold profile. */
	if (error && search->parts.count && !has_earlier) {
		describe(experiment, search, false, result);
		record_pages(&state, result);
	}
	session_end_trials(&experiment->session);
	backend_close(experiment->backend);
	experiment->backend = own;
	record_objects(&state, result);
	*trials += error ? 0 : search->trials;
	return error;
}

struct error *cold_start_by_disturbance(struct experiment *experiment,
					const struct disturbance *disturbance,
					struct profile *result)
{
	const struct footprint *footprint = &experiment->session.footprint;
	CLEANUP(state_deinit) struct cold_start_state state;
	VEC(uint32_t) pages AUTO_VEC = { 0 };

	for (uint32_t i = 0; i < footprint->pages.count; i++)
		vec_push(&pages, i);
	state_init(&state, experiment, pages.at, pages.count);
	state.disturbance = disturbance;
	state.search.budget_ns = DISTURBED_BUDGET_NS;
	if (experiment->spec.samples)
		state.search.max_trials = MAX(
			MIN(experiment->spec.samples * TRIALS_PER_SAMPLE, MAX_TRIALS), MIN_TRIALS);
	TRY(experiment_change_backend(experiment, &cold_ops));

	struct error *error = cold_search_run(&state.search);

	record_objects(&state, result);
	return error;
}

struct error *cold_start_profile(struct experiment *experiment, const uint32_t *pages, size_t count,
				 struct profile *result)
{
	CLEANUP(state_deinit) struct cold_start_state state;
	struct cold_search *search = &state.search;

	state_init(&state, experiment, pages, count);
	search->splits_objects = true;
	search->exhaustive = experiment->spec.exhaustive;
	if (experiment->spec.samples)
		search->min_trials = search->max_trials =
			experiment->spec.samples * TRIALS_PER_SAMPLE;

	struct error *error = cold_search_run(search);

	if (!search->parts.count && experiment->session.live_trials.calls_ran_out)
		return error_new(STATUS_FAILED,
				 "live trials need hundreds of calls; make the program run longer",
				 "the program ended before any page was measured");
	if (!search->parts.count)
		return error ?:
			       error_new(STATUS_FAILED, "give a longer --time-limit",
					 "the time limit ended before any page was measured");

	describe(experiment, search, !error, result);
	record_objects(&state, result);
	record_pages(&state, result);
	return error;
}

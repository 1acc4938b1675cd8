#include "live/page_survey.h"

#include <sys/param.h>

#include "live/live_pacer.h"
#include "stats/summary.h"

/* The survey ends after this many calls in a row without a new page, or at these limits. */
#define CALLS_WITHOUT_NEWS 12
#define BUDGET_NS (2 * NS_PER_S)
#define MIN_CALLS 4U
#define MAX_CALLS 400U
/* A program may have few calls to spare if they are long, so their time counts too. */
#define MAX_CALLS_NS (10.0 * NS_PER_MS)
#define CALLS_AT_ANY_LENGTH 24U
#define MAX_PAGES_PER_CALL 16384
/* A call is replayed from its entry, and from after some of its first system calls. */
#define MAX_CHECKPOINTS 5U
#define MAX_WATCHED_SYSCALLS 32U
/* This many pages that a call reads first are copied in its pause. They hold its arguments. */
#define EARLY_PAGES 32U

struct surveyor {
	struct page_survey *survey;
	struct live *live;
	struct replay replay;
	struct live_pacer pacer;
	address_list early_pages;
	VEC(double) times_ns;
	bool watches_syscalls;
	unsigned int syscall_stride;

	/* The call that is being sampled. */
	VEC(struct checkpoint) checkpoints;
	unsigned int stops;
	double call_ns;
};

static void clear_checkpoints(struct surveyor *surveyor)
{
	vec_each(checkpoint, &surveyor->checkpoints)
		checkpoint_deinit(checkpoint);
	vec_free(&surveyor->checkpoints);
	surveyor->stops = 0;
}

static void surveyor_deinit(struct surveyor *surveyor)
{
	clear_checkpoints(surveyor);
	replay_deinit(&surveyor->replay);
	vec_free(&surveyor->early_pages);
	vec_free(&surveyor->times_ns);
}

static bool on_stop(void *context, pid_t tid)
{
	struct surveyor *surveyor = context;
	unsigned int stop = surveyor->stops++;

	/* Which system calls get a checkpoint shifts from call to call. */
	if (!stop || ((stop + surveyor->survey->calls) % surveyor->syscall_stride == 0 &&
		      surveyor->checkpoints.count < MAX_CHECKPOINTS)) {
		vec_push(&surveyor->checkpoints, 0);
		checkpoint_init(&surveyor->checkpoints.at[surveyor->checkpoints.count - 1], tid,
				&surveyor->early_pages);
	}
	return surveyor->watches_syscalls && stop < MAX_WATCHED_SYSCALLS;
}

static struct error *follow_call(void *context)
{
	struct surveyor *surveyor = context;

	clear_checkpoints(surveyor);
	return live_follow_call(surveyor->live, &(struct call_observer){ on_stop, surveyor },
				live_pacer_limits(&surveyor->pacer), &surveyor->call_ns);
}

static int by_page(const void *a, const void *b)
{
	return ORDER(page_floor(((const struct touch *)a)->address),
		     page_floor(((const struct touch *)b)->address));
}

/* Counts one call's @touches, and returns how many of their pages are new. */
static size_t count_touches(struct page_survey *survey, touch_list *touches)
{
	size_t known = survey->pages.count;

	vec_sort(touches, by_page);
	vec_each(touch, touches) {
		if (touch > touches->at && !by_page(touch, touch - 1))
			continue;

		struct page_use *use =
			known ? bsearch(touch, survey->pages.at, known, sizeof(*use), by_page) :
				NULL;

		if (use)
			use->calls++;
		else
			vec_push(&survey->pages, *touch, 1);
	}
	vec_sort(&survey->pages, by_page);
	survey->calls++;
	return survey->pages.count - known;
}

/* Replays the sampled call, and sets *@new_pages. */
static struct error *replay_call(struct surveyor *surveyor, size_t *new_pages)
{
	const struct run *run = surveyor->live->run;
	struct replay_spec spec = { run->tracee.pid, run->site, (uint64_t)(4 * surveyor->call_ns),
				    MAX_PAGES_PER_CALL };
	touch_list touches AUTO_VEC = { 0 };

	vec_each(checkpoint, &surveyor->checkpoints)
		TRY(replay_run(&surveyor->replay, &spec, checkpoint, &touches,
			       &surveyor->watches_syscalls));
	surveyor->early_pages.count = 0;
	vec_each(touch, &touches) {
		if (touch->address != touch->pc && surveyor->early_pages.count < EARLY_PAGES)
			vec_push(&surveyor->early_pages, page_floor(touch->address));
	}
	*new_pages = count_touches(surveyor->survey, &touches);
	return NULL;
}

static struct error *sample_call(struct surveyor *surveyor, size_t *new_pages)
{
	struct page_survey *survey = surveyor->survey;
	struct live *live = surveyor->live;

	TRY(live_pacer_sample(&surveyor->pacer, follow_call, surveyor));
	live_pacer_count(&surveyor->pacer, surveyor->call_ns, live->call_pauses_ns);
	vec_push(&surveyor->times_ns, surveyor->call_ns);
	survey->call_ns = summary_median(surveyor->times_ns.at, surveyor->times_ns.count);
	survey->entry_sp = survey->entry_sp ?: arch_sp(&live->run->entry);
	survey->syscalls += (surveyor->stops - 1 - survey->syscalls) / (survey->calls + 1);
	surveyor->syscall_stride = MAX(howmany(surveyor->stops - 1, MAX_CHECKPOINTS - 1), 1U);
	return replay_call(surveyor, new_pages);
}

static bool is_over_budget(const struct page_survey *survey, uint64_t end_ns)
{
	return survey->calls == MAX_CALLS ||
	       (survey->calls >= MIN_CALLS && clock_now_ns() > end_ns) ||
	       (survey->calls >= CALLS_AT_ANY_LENGTH &&
		survey->calls * survey->call_ns > MAX_CALLS_NS);
}

struct error *page_survey_run(struct page_survey *survey, struct live *live, uint64_t deadline_ns)
{
	CLEANUP(surveyor_deinit)
	struct surveyor surveyor = { survey, live, .pacer = { live, .deadline_ns = deadline_ns },
				     .syscall_stride = 1 };
	uint64_t now_ns = clock_now_ns();
	uint64_t end_ns =
		now_ns +
		MIN(BUDGET_NS, deadline_ns ? (MAX(deadline_ns, now_ns) - now_ns) / 4 : UINT64_MAX);

	TRY(replay_init(&surveyor.replay));
	for (int quiet = 0; quiet < CALLS_WITHOUT_NEWS && !is_over_budget(survey, end_ns);) {
		size_t new_pages = 0;

		TRY(sample_call(&surveyor, &new_pages));
		quiet = new_pages ? 0 : quiet + 1;
	}
	return NULL;
}

void page_survey_deinit(struct page_survey *survey)
{
	vec_free(&survey->pages);
}

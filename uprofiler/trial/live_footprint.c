/* Builds the footprint for live trials. live_trials.h declares the function. */
#include <math.h>
#include <sys/param.h>

#include "arch/flush_check.h"
#include "live/page_choice.h"
#include "stats/summary.h"
#include "symbols/name_matching.h"
#include "trial/session.h"
#include "util/text.h"

/* A program that bbprof has started has no deadlines, so only this limits its pages. */
#define MAX_PAGES 16384U
#define TIMED_PAGES 256

/* Measures in bbprof's own memory how long it takes to read a page and to flush it. */
static double time_one_page_ns(void)
{
	struct flush_method flush = arch_flush_method();
	AUTO_FREE struct cold_job *job = xcalloc(1, cold_job_bytes(2 * TIMED_PAGES));
	AUTO_FREE char *buffer = xcalloc(TIMED_PAGES + 1, page_bytes());
	double ns[5];

	*job = (struct cold_job){ page_bytes(), flush.line_bytes, flush.variant, 2 * TIMED_PAGES };
	memset(buffer, 1, (TIMED_PAGES + 1) * page_bytes());
	for (size_t i = 0; i < job->count; i++)
		job->pages[i] = (page_ceil((uintptr_t)buffer) + i % TIMED_PAGES * page_bytes()) |
				(i < TIMED_PAGES ? COLD_READ : 0);
	for (size_t i = 0; i < ARRAY_SIZE(ns); i++) {
		uint64_t start_ns = clock_now_ns();

		cold_job_run(job);
		ns[i] = (double)(clock_now_ns() - start_ns) / TIMED_PAGES;
	}
	return summary_median(ns, ARRAY_SIZE(ns));
}

static struct page page_at(const struct layout *layout, remote_addr address)
{
	const struct area *area = layout_first(layout, address);

	return (struct page){ area_offset(area, page_floor(address)),
			      area->mapping,
			      area->region,
			      .shared = area->shared,
			      .executable = area->prot & PROT_EXEC,
			      .present_at_entry = true,
			      .certain = true };
}

/* Returns the code at @pc as "step (control.c:41)", or as far as that is known. */
static char *describe_code(const struct layout *layout, remote_addr pc)
{
	const struct area *area = layout_first(layout, pc);
	const struct object *object =
		layout_within(layout, area, (struct range){ pc, pc + 1 }) ?
			mapping_table_object(layout->mappings, area->mapping) :
			NULL;

	if (!object)
		return xstrdup("generated code");

	uint64_t address = pc - area->origin + object->span.start;
	const struct symbol *symbol =
		object_main_symbol(object, (struct range){ address, address + 1 });
	AUTO_FREE char *name = symbol ? name_readable(symbol->name, false) :
					mapping_table_name(layout->mappings, area->mapping);
	AUTO_FREE char *line = debuginfo_source_line(&object->debug, address);

	return line ? xasprintf("%s (%s)", name, line) : xstrdup(name);
}

static int by_user(const void *left, const void *right)
{
	const struct page_use *a = left, *b = right;

	return ORDER(a->first.pc, b->first.pc) ?: ORDER(a->first.address, b->first.address);
}

/* Names allocated pages for the code that uses them. The name of a tracked allocation overrides
 * that. */
static void name_by_users(struct alloc_map *alloc_map, const struct layout *layout,
			  page_use_list *pages)
{
	struct alloc_map tracked = { .ranges = alloc_map->ranges };
	AUTO_FREE char *user = NULL;

	memset(&alloc_map->ranges, 0, sizeof(alloc_map->ranges));
	vec_sort(pages, by_user);
	vec_each(use, pages) {
		struct page page = page_at(layout, use->first.address);
		remote_addr start = page_floor(use->first.address);

		if (use == pages->at || use->first.pc != use[-1].first.pc) {
			free(user);
			user = describe_code(layout, use->first.pc);
		}
		if (page.region != REGION_HEAP && page.region != REGION_ANON)
			continue;
		alloc_map_add_range(alloc_map, layout,
				    (struct range){ start, start + page_bytes() },
				    alloc_map_add_name(alloc_map, xasprintf("used by %s", user)));
	}
	vec_each(range, &tracked.ranges)
		vec_append(&alloc_map->ranges, *range);
	vec_free(&tracked.ranges);
}

static void fill_footprint(struct session *session, const page_use_list *pages)
{
	const struct layout *layout = &session->original.layout;
	struct footprint *footprint = &session->footprint;
	struct live_trials *trials = &session->live_trials;

	footprint->pages.count = 0;
	vec_each(use, pages)
		vec_append(&footprint->pages, page_at(layout, use->first.address));
	footprint_sort(footprint);
	trials->addresses = xcalloc(footprint->pages.count, sizeof(*trials->addresses));
	vec_each(use, pages) {
		remote_addr address = use->first.address;
		struct page page = page_at(layout, address);
		uint32_t index = footprint_search(footprint, &page);

		/* A file's page can be mapped twice, and then has one name. */
		if (trials->addresses[index])
			continue;
		trials->addresses[index] = page_floor(address);
		vec_push(&trials->by_use, index);
		if (use->calls)
			vec_push(&session->accesses, index, address - page_floor(address));
	}
	accesses_sort(&session->accesses);
}

struct error *live_trials_find_footprint(struct session *session)
{
	const struct target_spec *spec = &session->target.spec;
	struct live_trials *trials = &session->live_trials;
	CLEANUP(page_survey_deinit) struct page_survey survey = { 0 };
	CLEANUP(page_choice_deinit) struct page_choice choice = { 0 };
	double page_ns = time_one_page_ns();
	double max_pages = spec->max_pause_ns && !cache_is_emulated() ?
				   fmax((double)spec->max_pause_ns / page_ns, 1) :
				   MAX_PAGES;

	TRY(page_survey_run(&survey, &trials->live, session->deadline_ns));
	TRY(live_read_layout(&session->original,
			     session->original.goroutine ? 0 : survey.entry_sp));
	TRY(page_choice_init(&choice, &survey, &session->original, session->regions,
			     (size_t)fmin(max_pages, MAX_PAGES)));
	/* If --regions leaves no page, the error for that names the regions of the others. */
	if (!choice.pages.count)
		TRY(page_choice_init(&choice, &survey, &session->original, REGIONS_ALL, MAX_PAGES));
	trials->measured_share = choice.share;
	trials->wanted_pause_ns =
		choice.wanted_pages > MAX_PAGES ? NAN : (double)choice.wanted_pages * page_ns;
	session->discovery =
		(struct discovery){ &session->footprint, .call_ns = survey.call_ns,
				    .syscalls = llround(survey.syscalls), .syscall_ticks = NAN };
	fill_footprint(session, &choice.pages);
	name_by_users(&session->tracker.alloc_map, &session->original.layout, &choice.pages);
	return NULL;
}

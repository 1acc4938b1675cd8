/* The exact back end: kprofiler.ko makes the chosen pages non-cacheable in the page tables. */
#include "backend/backend.h"

#include <inttypes.h>

#include "backend/uncached_probe.h"
#include "memmap/module_ranges.h"
#include "util/text.h"

/* After this many discarded trials in a row, the cause is taken to be permanent. */
#define MAX_DISCARDS_IN_A_ROW 5
#define MOVING_BREAKPOINT "a breakpoint in it is moved during the call"

struct page_state {
	remote_addr uncached_at; /* address at which the page is non-cacheable, or 0 */
	bool selected;
	const char *refusal; /* why the page cannot be made non-cacheable, or NULL */
};

struct kernel {
	struct backend base;
	int fd;
	struct page_state *pages; /* one per footprint page; NULL until the first trial */
	size_t count;
	int discards_in_a_row;
};

static void kernel_close(struct backend *backend)
{
	struct kernel *kernel = (struct kernel *)backend;

	cleanup_close(&kernel->fd);
	free(kernel->pages);
	free(kernel);
}

static struct error *open_module(struct kernel *kernel, const struct cpus *cpus)
{
	struct probe probe;

	TRY(module_open(&kernel->fd));
	TRY(probe_uncached(kernel->fd, cpus, &probe));
	TRY(probe_check_effect(&probe));
	kernel->base.hazard = probe_check_atomics(&probe);
	return NULL;
}

static struct error *kernel_open(const struct target *target, struct backend **backend)
{
	struct kernel *kernel = xcalloc(1, sizeof(*kernel));
	struct error *error = open_module(kernel, &target->scheduling.cpus);

	kernel->base.ops = &kernel_ops;
	if (error)
		kernel_close(&kernel->base);
	else
		*backend = &kernel->base;
	return error;
}

static const char *kernel_refusal(const struct backend *backend, const struct footprint *footprint,
				  size_t index)
{
	const struct kernel *kernel = (const struct kernel *)backend;

	if (footprint->pages.at[index].shared)
		return "other processes may map it";
	return kernel->pages ? kernel->pages[index].refusal : NULL;
}

/*
 * Counts a trial that failed with CAUSE_AGAIN, which makes the session repeat it. After too many in
 * a row, turns @error into a final one.
 */
static struct error *limit_repeats(struct kernel *kernel, struct error *error)
{
	if (!error || error->cause != CAUSE_AGAIN)
		return error;
	kernel->base.discarded_trials++;
	if (++kernel->discards_in_a_row < MAX_DISCARDS_IN_A_ROW)
		return error;
	return error_because(CAUSE_OTHER, error_reword(error, "%s, in %d trials in a row",
						       error->message, MAX_DISCARDS_IN_A_ROW));
}

/*
 * Makes the pages that are about to be unmapped or moved cacheable again. They are still at their
 * old addresses, so the layout lists them in order of address.
 */
static struct error *restore_leaving_pages(struct kernel *kernel, const struct trial *trial)
{
	range_list ranges AUTO_VEC = { 0 };

	for (struct page_cursor page =
		     footprint_cursor(trial->footprint, &trial->run.layout, EVERYWHERE);
	     page_cursor_next(&page);) {
		struct page_state *state = &kernel->pages[page.index];

		if (state->uncached_at == page.address &&
		    state->uncached_at != trial->addresses[page.index]) {
			module_add_page(&ranges, state->uncached_at, NULL);
			state->uncached_at = 0;
		}
	}
	return ranges.count ? module_restore(kernel->fd, ranges.at, ranges.count) : NULL;
}

/*
 * Returns whether the tracer may insert or remove a breakpoint in @page during the call. Such a
 * page must stay cacheable, because the tracer writes through the kernel's cacheable alias of the
 * frame.
 */
static bool has_moving_breakpoint(const struct run *run, remote_addr page)
{
	const struct target_spec *spec = &run->target->spec;

	if (!spec->more_calls && !spec->phases && !run->nonlocal_exits.count)
		return run->steps_left && page == page_floor(run->site.pc);
	vec_each(breakpoint, &run->tracee.breakpoints) {
		if (page_floor(breakpoint->address) == page)
			return true;
	}
	return false;
}

/* Makes the selected pages non-cacheable, if they are mapped and still cacheable. */
static struct error *uncache_selected(struct kernel *kernel, const struct trial *trial)
{
	CLEANUP(maps_deinit) struct maps maps = { 0 };
	range_list ranges AUTO_VEC = { 0 };
	const struct run *run = &trial->run;

	for (struct page_cursor page = footprint_cursor(trial->footprint, &run->layout, EVERYWHERE);
	     page_cursor_next(&page);) {
		struct page_state *state = &kernel->pages[page.index];

		if (has_moving_breakpoint(run, page.address))
			state->refusal = MOVING_BREAKPOINT;
		if (!state->selected || state->uncached_at ||
		    trial->addresses[page.index] != page.address ||
		    kernel_refusal(&kernel->base, trial->footprint, page.index))
			continue;
		if (!maps.text)
			TRY(maps_read(&maps, run->tid, MAPS_BRIEF));
		module_add_page(&ranges, page.address, maps_find(&maps, page.address));
		state->uncached_at = page.address;
	}
	return limit_repeats(kernel, module_uncache(kernel->fd, run->tid, ranges.at, ranges.count));
}

static struct error *kernel_apply(void *context, struct trial *trial)
{
	struct kernel *kernel = context;
	const struct selection *selection = kernel->base.selection;

	if (!kernel->pages) {
		kernel->count = trial->footprint->pages.count;
		kernel->pages = xcalloc(kernel->count, sizeof(*kernel->pages));
	}
	for (size_t i = 0; i < selection->count; i++) {
		if (selection->pages[i] != SELECTION_GAP)
			kernel->pages[selection->pages[i]].selected = true;
	}
	return uncache_selected(kernel, trial);
}

/* Discards the trial if the kernel has made any of the pages cacheable again. */
static struct error *check_attributes(struct kernel *kernel)
{
	remote_addr first;
	uint64_t lost;

	TRY(module_count_lost(kernel->fd, &lost, &first));
	if (!lost)
		return NULL;
	return limit_repeats(
		kernel,
		error_because(CAUSE_AGAIN, error_new(STATUS_FAILED,
						     "fork() in the function and NUMA balancing "
						     "can both cause this; use --backend evict",
						     "%s became cacheable again during the call, "
						     "the first at 0x%" PRIx64,
						     text_count(lost, "page").text, first)));
}

static struct error *kernel_update(void *context, struct trial *trial)
{
	/* Check first: once a page is restored, nothing shows that it had lost its attribute. */
	TRY(check_attributes(context));
	TRY(restore_leaving_pages(context, trial));
	return uncache_selected(context, trial);
}

/*
 * Excludes a non-cacheable page that raised SIGBUS, and has the trial repeated. Some arm64 chips
 * abort an atomic access to non-cacheable memory.
 */
static struct error *kernel_fault(void *context, const struct event *event)
{
	struct kernel *kernel = context;

	for (size_t i = 0; event->value == SIGBUS && event->address && i < kernel->count; i++) {
		if (kernel->pages[i].uncached_at != page_floor(event->address))
			continue;
		kernel->pages[i].refusal = "an access to it faults when it is non-cacheable";
		return error_because(CAUSE_AGAIN, error_new(STATUS_FAILED, NULL, "a page faulted"));
	}
	return NULL;
}

static struct error *kernel_check(void *context, struct trial *trial)
{
	struct kernel *kernel = context;
	bool discard = false;

	for (size_t i = 0; i < kernel->count; i++) {
		if (!kernel->pages[i].uncached_at ||
		    !has_moving_breakpoint(&trial->run, kernel->pages[i].uncached_at))
			continue;
		kernel->pages[i].refusal = MOVING_BREAKPOINT;
		discard = true;
	}
	if (discard)
		return error_because(CAUSE_AGAIN,
				     error_new(STATUS_FAILED, NULL, MOVING_BREAKPOINT));
	TRY(check_attributes(kernel));
	kernel->discards_in_a_row = 0;
	return NULL;
}

static void kernel_release(void *context)
{
	struct kernel *kernel = context;

	/* A failure is harmless, because the module also restores the pages at process exit. */
	error_free(module_restore(kernel->fd, NULL, 0));
	for (size_t i = 0; i < kernel->count; i++) {
		kernel->pages[i].uncached_at = 0;
		kernel->pages[i].selected = false;
	}
}

const struct backend_ops kernel_ops = {
	.name = "kernel",
	.default_mode = MODE_KEEP,
	.open = kernel_open,
	.close = kernel_close,
	.refusal = kernel_refusal,
	.policy = {
		.apply = kernel_apply,
		.update = kernel_update,
		.fault = kernel_fault,
		.check = kernel_check,
		.release = kernel_release,
		/* A loop that fetches every instruction from memory can be that much slower. */
		.max_slowdown = 1000,
	},
};

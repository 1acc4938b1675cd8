/* The exact back end: kprofiler.ko makes the chosen pages non-cacheable in the page tables. */
#include "backend/backend.h"

#include <inttypes.h>

#include "backend/uncached_probe.h"
#include "memmap/module_ranges.h"
#include "util/text.h"

#define MAX_SPOILED_IN_A_ROW 5
#define MOVING_TRAP "a breakpoint in it is moved during the call"

struct page_state {
	remote_addr held; /* where the module holds the page, or 0 */
	bool wanted;
	const char *refusal;
};

struct kernel {
	struct backend base;
	int fd;
	struct page_state *pages; /* of the footprint, from the first trial on */
	size_t count;
	int spoiled_in_a_row;
};

static void kernel_close(struct backend *backend)
{
	struct kernel *kernel = (struct kernel *)backend;

	cleanup_close(&kernel->fd);
	free(kernel->pages);
	free(kernel);
}

static struct error *open_module(int *fd)
{
	struct probe probe;

	TRY(module_open(fd));
	TRY(probe_uncached(*fd, false, &probe));
	return probe_check_effect(&probe);
}

static struct error *kernel_open(const struct target *target, struct backend **backend)
{
	struct kernel *kernel = xcalloc(1, sizeof(*kernel));
	struct error *error = open_module(&kernel->fd);

	(void)target;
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

/* A trial with CAUSE_AGAIN is made again, but not for ever. */
static struct error *limit_repeats(struct kernel *kernel, struct error *error)
{
	if (!error || error->cause != CAUSE_AGAIN)
		return error;
	kernel->base.discarded_trials++;
	if (++kernel->spoiled_in_a_row < MAX_SPOILED_IN_A_ROW)
		return error;
	return error_because(CAUSE_OTHER, error_reword(error, "%s, in %d trials in a row",
						       error->message, MAX_SPOILED_IN_A_ROW));
}

/* Held pages are still where they were, so the layout lists them in order. */
static struct error *let_go_of_leaving(struct kernel *kernel, const struct trial *trial)
{
	range_list ranges AUTO_VEC = { 0 };

	for (struct page_cursor page =
		     footprint_cursor(trial->footprint, &trial->run.layout, EVERYWHERE);
	     page_cursor_next(&page);) {
		struct page_state *state = &kernel->pages[page.index];

		if (state->held == page.address && state->held != trial->addresses[page.index]) {
			module_add_page(&ranges, state->held, NULL);
			state->held = 0;
		}
	}
	return ranges.count ? module_restore(kernel->fd, ranges.at, ranges.count) : NULL;
}

/* The tracer would write to it through the kernel's cached alias of the frame. */
static bool has_moving_trap(const struct run *run, remote_addr page)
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

static struct error *hold_wanted(struct kernel *kernel, const struct trial *trial)
{
	CLEANUP(maps_deinit) struct maps maps = { 0 };
	range_list ranges AUTO_VEC = { 0 };
	const struct run *run = &trial->run;

	for (struct page_cursor page = footprint_cursor(trial->footprint, &run->layout, EVERYWHERE);
	     page_cursor_next(&page);) {
		struct page_state *state = &kernel->pages[page.index];

		if (has_moving_trap(run, page.address))
			state->refusal = MOVING_TRAP;
		if (!state->wanted || state->held || trial->addresses[page.index] != page.address ||
		    kernel_refusal(&kernel->base, trial->footprint, page.index))
			continue;
		if (!maps.text)
			TRY(maps_read(&maps, run->tid, MAPS_BRIEF));
		module_add_page(&ranges, page.address, maps_find(&maps, page.address));
		state->held = page.address;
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
			kernel->pages[selection->pages[i]].wanted = true;
	}
	return hold_wanted(kernel, trial);
}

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
						     "both do that; use --backend evict",
						     "%s became cacheable again during the call, "
						     "the first at 0x%" PRIx64,
						     text_count(lost, "page").text, first)));
}

static struct error *kernel_update(void *context, struct trial *trial)
{
	/* Once a page is let go, nothing would show that it was lost before. */
	TRY(check_attributes(context));
	TRY(let_go_of_leaving(context, trial));
	return hold_wanted(context, trial);
}

/* Some arm64 chips abort an atomic access to non-cacheable memory. */
static struct error *kernel_fault(void *context, const struct event *event)
{
	struct kernel *kernel = context;

	for (size_t i = 0; event->value == SIGBUS && event->address && i < kernel->count; i++) {
		if (kernel->pages[i].held != page_floor(event->address))
			continue;
		kernel->pages[i].refusal = "an access to it faults when it is non-cacheable";
		return error_because(CAUSE_AGAIN, error_new(STATUS_FAILED, NULL, "a page faulted"));
	}
	return NULL;
}

static struct error *kernel_check(void *context, struct trial *trial)
{
	struct kernel *kernel = context;
	bool discarded_trials = false;

	for (size_t i = 0; i < kernel->count; i++) {
		if (!kernel->pages[i].held || !has_moving_trap(&trial->run, kernel->pages[i].held))
			continue;
		kernel->pages[i].refusal = MOVING_TRAP;
		discarded_trials = true;
	}
	if (discarded_trials)
		return error_because(CAUSE_AGAIN, error_new(STATUS_FAILED, NULL, MOVING_TRAP));
	TRY(check_attributes(kernel));
	kernel->spoiled_in_a_row = 0;
	return NULL;
}

static void kernel_release(void *context)
{
	struct kernel *kernel = context;

	/* Should this fail, the end of the process does the same. */
	error_free(module_restore(kernel->fd, NULL, 0));
	for (size_t i = 0; i < kernel->count; i++) {
		kernel->pages[i].held = 0;
		kernel->pages[i].wanted = false;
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

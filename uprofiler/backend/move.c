#include "backend/move.h"

struct mover {
	struct backend base;
	struct placer placer;
};

const struct placer *move_placer(const struct backend *backend)
{
	return &((const struct mover *)backend)->placer;
}

static struct error *move_open(const struct target *target, struct backend **backend)
{
	(void)target;
	*backend = xcalloc(1, sizeof(struct mover));
	(*backend)->ops = &move_ops;
	return NULL;
}

static void move_close(struct backend *backend)
{
	placer_deinit(&((struct mover *)backend)->placer);
	free(backend);
}

/* Refuses shared pages, and pages for which more than half of the moves have failed. */
static const char *move_refusal(const struct backend *backend, const struct footprint *footprint,
				size_t index)
{
	const struct placer *placer = move_placer(backend);
	const struct placement *page = placer->pages ? &placer->pages[index] : NULL;

	if (footprint->pages.at[index].shared)
		return placer_reason(MOVE_SHARED);
	return page && 2 * page->failures > page->tries ? placer_reason(page->last_failure) : NULL;
}

static struct error *move_arrange(void *context, struct trial *trial, bool at_entry)
{
	struct mover *mover = context;
	const struct selection *selection = mover->base.selection;

	/* A pause changes which thread runs next, so a trial that moves nothing needs it too. */
	TRY(tracee_pause_all(&trial->run.tracee));
	if (at_entry)
		placer_begin(&mover->placer, trial->footprint, selection->pages, selection->count,
			     selection->pool, selection->rest);
	return placer_arrange(&mover->placer, trial, at_entry);
}

static struct error *move_apply(void *context, struct trial *trial)
{
	const struct selection *selection = ((struct backend *)context)->selection;

	(void)trial;
	if (selection->disturbance)
		selection->disturbance->before_call(selection->disturbance->context);
	return NULL;
}

static void move_choose_actions(void *context, uint8_t *actions, size_t count)
{
	memset(actions, PAGE_LEAVE, count);
	error_free(move_apply(context, NULL));
}

static struct error *move_check(void *context, struct trial *trial)
{
	struct mover *mover = context;

	TRY(placer_verify(&mover->placer, trial));
	placer_end(&mover->placer);
	mover->base.selection_lost = mover->placer.missed_intermittently;
	return NULL;
}

const struct backend_ops move_ops = {
	.name = "move",
	.moves_pages = true,
	.open = move_open,
	.close = move_close,
	.refusal = move_refusal,
	.policy = {
		.arrange = move_arrange,
		.apply = move_apply,
		.next_call = move_apply,
		.check = move_check,
		.choose_actions = move_choose_actions,
		/* Allows for remote memory that every other core is loading. */
		.max_slowdown = 100,
	},
};

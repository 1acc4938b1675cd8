/*
 * The cold back end evicts the selected pages once, just before the call, as a preemption or a
 * neighbor would between two periods. The target's own thread does it, so one core is enough.
 */
#include "backend/flush_once.h"

struct cold {
	struct backend base;
	struct flush_once flush;
};

static struct error *cold_open(UNUSED const struct target *target, struct backend **backend)
{
	struct cold *cold = xcalloc(1, sizeof(*cold));

	cold->base.ops = &cold_ops;
	cold->flush.method = arch_flush_method();
	*backend = &cold->base;
	return NULL;
}

static void cold_close(struct backend *backend)
{
	free(backend);
}

static struct error *evict_selection(void *context, struct trial *trial)
{
	const struct cold *cold = context;
	const struct selection *selection = cold->base.selection;

	if (!selection->disturbance)
		return flush_once_run(&cold->flush, trial, selection->pages, selection->count);
	selection->disturbance->before_call(selection->disturbance->context);
	return flush_once_read_others(&cold->flush, trial, selection->pages, selection->count);
}

static struct error *cold_apply(void *context, struct trial *trial)
{
	struct cold *cold = context;

	if (!trial->repeated)
		TRY(flush_once_load(&cold->flush, trial));
	return evict_selection(cold, trial);
}

static void cold_choose_actions(void *context, uint8_t *actions, UNUSED size_t count)
{
	const struct selection *selection = ((const struct backend *)context)->selection;

	for (size_t i = 0; i < selection->count; i++) {
		if (selection->pages[i] != SELECTION_GAP)
			actions[selection->pages[i]] =
				selection->disturbance ? PAGE_LEAVE : PAGE_FLUSH;
	}
	if (selection->disturbance)
		selection->disturbance->before_call(selection->disturbance->context);
}

const struct backend_ops cold_ops = {
	.name = "cold",
	.default_mode = MODE_DROP,
	.evicts_once = true,
	.open = cold_open,
	.close = cold_close,
	.policy = {
		.apply = cold_apply,
		.next_call = evict_selection,
		.choose_actions = cold_choose_actions,
		.allows_rewinding = true,
		/* A pointer chase that the cache served becomes one through memory. */
		.max_slowdown = 100,
	},
};

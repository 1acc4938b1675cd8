#include "backend/backend.h"

#include "backend/evict.h"
#include "backend/kernel.h"
#include "backend/move.h"

const char *const mode_names[] = { "default", "keep", "drop", NULL };
const char *const backend_names[] = { "auto", "kernel", "evict", "move", NULL };

static const struct backend_ops *const backends[] = { &kernel_ops, &evict_ops, &move_ops };

struct error *backend_open(const char *name, const struct target *target, struct backend **backend)
{
	for (size_t i = 0; i < ARRAY_SIZE(backends); i++) {
		if (strcmp(name, backends[i]->name) == 0)
			return backends[i]->open(target, backend);
	}

	struct error *error = kernel_ops.open(target, backend);

	if (!error)
		return NULL;
	error_free(error);
	return evict_ops.open(target, backend);
}

void backend_close(struct backend *backend)
{
	if (backend)
		backend->ops->close(backend);
}

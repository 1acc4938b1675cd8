#include "backend/backend.h"

#include "backend/evict.h"
#include "backend/kernel.h"

const char *const mode_names[] = { "default", "keep", "drop", NULL };
const char *const backend_names[] = { "auto", "kernel", "evict", "move", NULL };

/* The best first. */
static const struct backend_ops *const backends[] = { &kernel_ops, &evict_ops };

struct error *backend_open(const char *name, const struct target *target, struct backend **backend)
{
	struct error *error = error_new(STATUS_MACHINE, "use --backend evict",
					"this bbprof has no \"%s\" back end", name);

	for (size_t i = 0; error && i < ARRAY_SIZE(backends); i++) {
		if (strcmp(name, "auto") != 0 && strcmp(name, backends[i]->name) != 0)
			continue;
		error_free(error);
		error = backends[i]->open(target, backend);
	}
	return error;
}

void backend_close(struct backend *backend)
{
	if (backend)
		backend->ops->close(backend);
}

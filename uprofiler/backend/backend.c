#include "backend/backend.h"

const char *const mode_names[] = { "default", "keep", "drop", NULL };

#define ADDRESS(name) &name##_ops,
static const struct backend_ops *const backends[] = { BACKENDS(ADDRESS) };

const struct backend_ops *backend_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(backends); i++) {
		if (strcasecmp(name, backends[i]->name) == 0)
			return backends[i];
	}
	return NULL;
}

static void warn_passed_over(const struct target *target, const struct backend *backend)
{
	AUTO_FREE char *message = xasprintf("the %s back end is not used, since %s",
					    backend->ops->name, backend->hazard->message);

	if (target->spec.warn)
		target->spec.warn(message, backend->hazard->hint);
}

struct error *backend_open(const struct backend_ops *ops, const struct target *target,
			   struct backend **backend)
{
	struct error *error = NULL;

	if (ops) {
		TRY(ops->open(target, backend));
		if ((*backend)->hazard && target->spec.warn)
			target->spec.warn((*backend)->hazard->message, (*backend)->hazard->hint);
		return NULL;
	}
	for (size_t i = 0; i < ARRAY_SIZE(backends); i++) {
		if (backends[i]->moves_pages)
			continue;
		error_free(error);
		error = backends[i]->open(target, backend);
		if (!error && !(*backend)->hazard)
			break;
		if (!error) {
			warn_passed_over(target, *backend);
			backend_close(*backend);
			*backend = NULL;
		}
	}
	return error;
}

void backend_close(struct backend *backend)
{
	if (!backend)
		return;
	error_free(backend->hazard);
	backend->ops->close(backend);
}

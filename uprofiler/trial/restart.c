#include "trial/restart.h"

#define ADDRESS(name) &restart_##name##_ops,
static const struct restart_ops *const methods[] = { RESTART_METHODS(ADDRESS) };

const struct restart_ops *restart_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(methods); i++) {
		if (strcasecmp(name, methods[i]->name) == 0)
			return methods[i];
	}
	return NULL;
}

const struct restart_ops *restart_default(void)
{
	return methods[0];
}

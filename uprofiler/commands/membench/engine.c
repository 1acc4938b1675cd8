#include "commands/membench/engine.h"

#include "platform/module_client.h"

const char *const engine_names[] = { "auto", "kernel", "user", NULL };

struct error *engine_choose(const char *name, const struct engine **engine)
{
	AUTO_CLOSE int fd = -1;

	*engine = &engine_user;
	if (strcmp(name, engine_user.name) == 0)
		return NULL;

	struct error *error = module_open(&fd);

	if (!error)
		*engine = &engine_kernel;
	if (strcmp(name, engine_kernel.name) == 0)
		return error;
	error_free(error);
	return NULL;
}

void engine_memory_deinit(struct engine_memory *memory)
{
	if (memory->pool)
		cleanup_close(&memory->fd);
	buffer_deinit(&memory->buffer);
	*memory = (struct engine_memory){ 0 };
}

struct error *engine_corrupt_chase(void)
{
	return error_new(STATUS_FAILED,
			 "check that the pool is real memory, and that no device writes to it",
			 "the pointers that the chase wrote to the memory were corrupted");
}

#include "commands/results/result_set.h"

#include "cli/save.h"
#include "util/text.h"

/* A result goes by its file's name, with the folder if that is what tells it from another. */
static char *label_of(const struct options *options, const char *path)
{
	const char *name = text_basename(path);

	vec_each(other, &options->operands) {
		if (*other != path && strcmp(text_basename(*other), text_basename(path)) == 0)
			name = path;
	}
	return xasprintf("%.*s", (int)(strlen(name) - (text_ends_with(name, ".json") ? 5 : 0)),
			 name);
}

struct error *gallery_load(struct gallery *gallery, const struct options *options,
			   const char *output)
{
	for (size_t i = 0; i < options->operands.count; i++) {
		const char *path = options->operands.at[i];

		TRY(save_check_spares(output, path));
		TRY(result_load_in_mode(&gallery->results[i], path, options->legacy_mode));
		gallery->inputs[i] =
			(struct plot_input){ &gallery->results[i], label_of(options, path) };
	}
	return NULL;
}

void gallery_deinit(struct gallery *gallery)
{
	for (size_t i = 0; i < GALLERY_MOST; i++) {
		result_deinit(&gallery->results[i]);
		free((char *)gallery->inputs[i].label);
	}
}

#include "commands/results/result_set.h"

#include "cli/save.h"

#define OPTIONS struct result_set_options
const struct cli_option result_set_options[] = {
	CHOICE("mode", "keep|drop", legacy_mode, mode_names,
	       "how a profile of the original BBProf was measured: -m c, or -m nc (keep)"),
	{ 0 },
};

/*
 * Returns the label of the result at @path: its file name without ".json". The directory is
 * included if another operand has the same file name.
 */
static char *label_of(const struct cli *cli, const char *path)
{
	const char *name = text_basename(path);

	vec_each(other, &cli->operands) {
		if (*other != path && strcmp(text_basename(*other), text_basename(path)) == 0)
			name = path;
	}
	return xasprintf("%.*s", (int)(strlen(name) - (text_ends_with(name, ".json") ? 5 : 0)),
			 name);
}

struct error *result_set_load(struct result_set *set, const struct result_set_options *options,
			      const char *output)
{
	const struct cli *cli = &options->cli;
	result_kind_list kinds AUTO_VEC = cli_result_kinds(cli);

	vec_each(path, &cli->operands) {
		struct result_source source = { *path, options->legacy_mode ?
							       mode_names[options->legacy_mode] :
							       NULL };

		if (output)
			TRY(save_check_not_input(output, *path));
		set->labels[set->count] = label_of(cli, *path);
		TRY(result_load_any(kinds.at, &source, &set->results[set->count++]));
	}
	return NULL;
}

void result_set_describe(struct result_set *set, const struct cli *cli)
{
	for (size_t i = 0; i < set->count; i++) {
		set->views[i] = cli_view(cli, set->results[i]);
		set->views[i].label = set->labels[i];
	}
}

void result_set_deinit(struct result_set *set)
{
	for (size_t i = 0; i < set->count; i++) {
		view_deinit(&set->views[i]);
		result_free(&set->results[i]);
		free(set->labels[i]);
	}
}

#include "cli/print.h"

#include "result/csv.h"
#include "result/write.h"

result_kind_list cli_result_kinds(const struct cli *cli)
{
	result_kind_list kinds = { 0 };

	for (const struct command *const *command = cli->commands; *command; command++) {
		if ((*command)->result)
			vec_push(&kinds, (*command)->result);
	}
	vec_push(&kinds, NULL);
	return kinds;
}

/*
 * Appends the arguments that the user typed to the view's command line, except --restart. That
 * option can allow the program's side effects to repeat, and whoever copies the command from a
 * report has not agreed to that.
 */
static void add_typed_words(struct view *view, const string_list *words)
{
	bool is_own = true;

	for (size_t i = 0; i < words->count; i++) {
		const char *word = words->at[i];

		is_own &= strcmp(word, "--") != 0;
		if (is_own && strcmp(word, "--restart") == 0)
			i++;
		else if (!is_own || !text_starts_with(word, "--restart="))
			vec_push(&view->command, xstrdup(word));
	}
}

struct view cli_view(const struct cli *cli, const struct result *result)
{
	const struct machine_record *machine = &result->machine;
	const struct command *const *command = cli->commands;
	struct view view = {
		.options = cli->view,
		.label = "",
		.emulated = machine->emulated,
		.incomplete = !result->complete,
		.warnings = &result->warnings,
		.effort = { "1 run" },
		.machine = xasprintf("%s (%s), Linux %s, with pages of %s", machine->cpu,
				     machine->arch, machine->kernel,
				     text_size((double)machine->page_bytes).text),
	};

	while ((*command)->result != result->kind)
		command++;
	string_list_add(&view.command, (char *[]){ "bbprof", (char *)(*command)->name, NULL });
	add_typed_words(&view, &result->words);
	(*command)->describe(&view, result);
	if (!result->words.count && result->target.args.count) {
		vec_push(&view.command, xstrdup("--"));
		vec_each(arg, &result->target.args)
			vec_push(&view.command, xstrdup(*arg));
	}
	return view;
}

const struct field *cli_chosen_list(const struct cli *cli, const struct result *result)
{
	AUTO_FREE char *key = xasprintf("%ss", cli->view.by ?: "");

	return schema_find_list(result->kind->schema, key);
}

void cli_print_result(const struct cli *cli, const struct result *result)
{
	CLEANUP(view_deinit) struct view view = cli_view(cli, result);

	if (cli->format == FORMAT_JSON)
		result_write(result, stdout);
	else if (cli->format == FORMAT_CSV)
		csv_print_result(result, cli_chosen_list(cli, result), stdout);
	else
		text_render(&view, console_text_style(stdout), stdout);
	console_print_warnings(&result->warnings);
	if (cli->verbose)
		console_print_lines(&view.verbose_lines);
}

void cli_print_record(const struct cli *cli, const char *kind, const struct field *schema,
		      const void *record, const struct view *view)
{
	if (cli->format == FORMAT_JSON)
		record_write(kind, schema, record, stdout);
	else if (cli->format == FORMAT_CSV)
		csv_print_record(schema, record, stdout);
	else
		text_render(view, console_text_style(stdout), stdout);
	fflush(stdout);
}

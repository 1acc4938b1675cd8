#include "render/html_report.h"

#include "cli/save.h"
#include "commands/results/result_set.h"
#include "util/file.h"
#include "util/text.h"

static struct error *run_report(const struct options *options)
{
	CLEANUP(gallery_deinit) struct gallery gallery = { 0 };
	CLEANUP(replacement_deinit) struct replacement file = { 0 };
	CLEANUP(warning_list_deinit) warning_list warnings = { 0 };
	AUTO_FREE char *beside = save_path_beside(options->operands.at[0], ".html");
	const char *path = options->output ?: beside;
	struct console console;

	TRY(gallery_load(&gallery, options, path));
	if (text_ends_with(path, ".json"))
		return error_new(STATUS_USAGE, "end the name after -o in .html",
				 "%s is the name of a result, and a report is HTML", path);
	TRY(replacement_init(&file, path));
	report_write(gallery.inputs, options->operands.count,
		     &options->rig.target.inheritance->signals, file.stream, &warnings);
	TRY(signals_check());
	/* Anything but an earlier report may be the only copy of the user's work. */
	TRY(replacement_commit(&file, !file_head_has(path, REPORT_MARK)));
	vec_each(warning, &warnings)
		console_print_warning(warning->message, warning->hint);
	console_init(&console, options);
	console_note(&console, "saved %s", path);
	return NULL;
}

const struct command report_command = {
	.name = "report",
	.operands = "RESULT... (up to 32)",
	.summary = "write one HTML page about saved results",
	.example = "bbprof-profile.json bbprof-rank.json -o app.html",
	.groups = OPTIONS_LEGACY | OPTIONS_REPORT,
	.least_operands = 1,
	.most_operands = GALLERY_MOST,
	.run = run_report,
};

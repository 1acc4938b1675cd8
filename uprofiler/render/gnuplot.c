#include "render/gnuplot.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "process/external_tool.h"
#include "render/plot_script.h"
#include "util/file.h"
#include "util/text.h"

#define WIDTH_INCHES 7.0
#define FONT "Helvetica,"
/* Identifies an SVG that bbprof drew. It comes from the "name" option of gnuplot's terminal. */
#define SVG_MARK "<title>bbprof</title>"
/* Limits the picture's height, because Cairo draws at most 32,767 pixels each way. */
#define MAX_UNITS 32000.0

struct picture_format {
	const char *extension;
	const char *terminal;
	double units_per_inch;
};

static const struct picture_format formats[] = {
	{ ".svg", "svg name 'bbprof' font '" FONT "13' linewidth 1.2", 120 },
	{ ".png", "pngcairo font '" FONT "10' fontscale 1.6 linewidth 2 pointscale 1.6", 200 },
	{ ".pdf", "pdfcairo font '" FONT "11' linewidth 1 pointscale 0.8", 1 },
};

static const struct picture_format *format_of(const char *path)
{
	if (strcmp(path, "/dev/stdout") == 0)
		return formats;
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (strcasecmp(strrchr(path, '.') ?: "", formats[i].extension) == 0)
			return &formats[i];
	}
	return NULL;
}

struct error *gnuplot_check_path(const char *path)
{
	if (format_of(path))
		return NULL;
	return error_new(STATUS_USAGE, "end the name in .svg, .png or .pdf",
			 "cannot tell the picture format of %s", path);
}

/* Returns an error that quotes the last line that gnuplot wrote to the file @messages. */
static struct error *explain_failure(int messages)
{
	size_t bytes;
	AUTO_FREE char *text =
		lseek(messages, 0, SEEK_SET) ? NULL : file_read_fd(messages, 1 << 20, &bytes);
	const char *last = "it gave no reason";

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		if (line[strspn(line, " \t")])
			last = line + strspn(line, " \t");
	}
	return error_new(STATUS_MACHINE,
			 "bbprof needs gnuplot 5.0 or later, with cairo for PNG and PDF",
			 "gnuplot failed: %.200s", last);
}

/* Runs gnuplot on @script, with @fd as its standard output. */
static struct error *draw_into(int fd, const struct picture_format *format, const char *script,
			       double height_inches, const struct signal_state *signals)
{
	AUTO_FREE char *program = file_find_program("gnuplot");
	AUTO_CLOSE int input = memfd_create("gnuplot-script", MFD_CLOEXEC);
	AUTO_CLOSE int messages = memfd_create("gnuplot-messages", MFD_CLOEXEC);

	if (!program)
		return error_new(STATUS_MACHINE,
				 "install gnuplot (Debian: gnuplot-nox), then run \"bbprof plot\" "
				 "on the result",
				 "cannot plot: gnuplot is not installed");
	if (fd < 0 || input < 0 || messages < 0 ||
	    dprintf(input,
		    "set encoding utf8\nset terminal %s size %g,%g noenhanced background "
		    "'#ffffff'\n%s",
		    format->terminal, WIDTH_INCHES * format->units_per_inch,
		    fmin(height_inches * format->units_per_inch, MAX_UNITS), script) < 0 ||
	    lseek(input, 0, SEEK_SET))
		return error_system("cannot pass a script to gnuplot");

	int earlier_signals = signals_count();
	/* -d skips the user's ~/.gnuplot. */
	int status = tool_run((const char *[]){ program, "-d", NULL },
			      (int[]){ input, fd, messages }, signals);

	if (status < 0)
		return error_system("cannot start gnuplot");
	/* A Ctrl-C reaches gnuplot too, and its failure then needs no explanation. */
	if (status && signals_count() != earlier_signals)
		TRY(signals_check());
	if (WIFSIGNALED(status))
		return error_new(STATUS_MACHINE, "check the limits in \"ulimit -a\"",
				 "gnuplot was killed (%s)", strsignal(WTERMSIG(status)));
	return status ? explain_failure(messages) : NULL;
}

/* Writes @svg with "]]>" escaped. XML forbids that in text, and gnuplot does not escape ">". */
static void put_svg(FILE *file, const char *svg)
{
	for (const char *end; (end = strstr(svg, "]]>")); svg = end + strlen("]]>"))
		fprintf(file, "%.*s]]&gt;", (int)(end - svg), svg);
	fputs(svg, file);
}

/* Draws @views into @file. gnuplot writes to a memfd first, because it ignores write errors. */
static struct error *draw(FILE *file, const struct picture_format *format, const struct view *views,
			  size_t count, const struct signal_state *signals)
{
	double height_inches = 0;
	AUTO_FREE char *script = plot_script(views, count, &height_inches);
	AUTO_CLOSE int picture = memfd_create("gnuplot-picture", MFD_CLOEXEC);
	size_t bytes = 0;

	TRY(draw_into(picture, format, script, height_inches, signals));

	AUTO_FREE char *data =
		lseek(picture, 0, SEEK_SET) ? NULL : file_read_fd(picture, 1 << 28, &bytes);

	if (!data)
		return error_system("cannot read gnuplot's picture");
	if (format != formats) {
		fwrite(data, 1, bytes, file);
		return NULL;
	}
	if (!strstr(data, "</svg>"))
		return error_new(STATUS_MACHINE, "check the limits in \"ulimit -a\"",
				 "gnuplot's picture is cut short");
	put_svg(file, data);
	return NULL;
}

struct error *gnuplot_save(const struct view *views, size_t count, const char *path,
			   const struct signal_state *signals)
{
	CLEANUP(replacement_deinit) struct replacement picture = { 0 };
	const struct picture_format *format = format_of(path);

	if (!format)
		return gnuplot_check_path(path);
	TRY(replacement_init(&picture, path));
	TRY(draw(picture.stream, format, views, count, signals));
	/* bbprof chooses SVG names itself, so keep a file that it did not draw as PATH.old. */
	return replacement_commit(&picture, format == formats && !file_head_has(path, SVG_MARK));
}

struct error *gnuplot_render_svg(const struct view *view, const struct signal_state *signals,
				 char **svg, size_t *bytes)
{
	AUTO_FCLOSE FILE *file = xmemstream(svg, bytes);

	return draw(file, formats, view, 1, signals);
}

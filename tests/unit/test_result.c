#include "cli/print.h"
#include "commands/command_list.h"
#include "result/csv.h"
#include "result/read.h"
#include "result/write.h"
#include "stats/random.h"
#include "support.h"

#define HEAD                                                                                      \
	"\"format\": \"bbprof\", \"version\": 1, \"target\": {\"program\": \"a\", \"function\": " \
	"\"f\"}"
#define PAGE "{\"region\": \"heap\", \"mapping\": \"[heap]\", \"offset\": 3, \"impact\": 0.5"

static const char profile[] =
	"{" HEAD ", \"kind\": \"profile\", \"baseline_ns\": 1e6, \"later\": [1, {}],"
	"\"warnings\": [{\"code\": \"c\", \"message\": \"m\", \"hint\": \"h\"}], \"pages\": [" PAGE
	", \"significant\": true, \"object\": \"t\", \"trial_ns\": [5], \"reference_ns\": "
	"[4]}, {\"region\": \"heap\", \"mapping\": \"[heap]\", \"offset\": 4, \"impact\": 0.5, "
	"\"min_ns\": null}]}";

static const char rank[] =
	"{" HEAD ", \"kind\": \"rank\", \"working_set_pages\": 2, \"points\": ["
	"{\"pages\": 2, \"runtime_ns\": 10}, {\"pages\": 0, \"runtime_ns\": 30}]}";

static const struct cli cli = { .commands = commands };

static void print_table(const struct result *result, FILE *file)
{
	CLEANUP(view_deinit) struct view view = cli_view(&cli, result);

	text_render(&view, (struct text_style){ 0 }, file);
}

static struct error *convert(const char *text, void (*print)(const struct result *, FILE *),
			     char **printed)
{
	CLEANUP(result_free) struct result *result = NULL;
	result_kind_list kinds AUTO_VEC = cli_result_kinds(&cli);
	size_t bytes;

	TRY(result_parse(kinds.at, &(struct result_source){ .path = "file" }, text, strlen(text),
			 &result));

	FILE *file = xmemstream(printed, &bytes);

	print(result, file);
	fclose(file);
	scoped(*printed);
	return NULL;
}

static char *printed_by(void (*print)(const struct result *, FILE *), const char *text)
{
	char *printed = NULL;

	assert_ok(convert(text, print, &printed));
	return printed;
}

static void print_csv(const struct result *result, FILE *file)
{
	csv_print_result(result, NULL, file);
}

static void assert_refused(const char *text, const char *part)
{
	char *printed;

	assert_error(convert(text, result_write, &printed), STATUS_USAGE, part);
}

TEST(what_is_written_reads_back_the_same)
{
	char *first = printed_by(result_write, profile), *curve = printed_by(result_write, rank);

	assert_contains(first, "\"baseline_ns\": 1000000,");
	assert_contains(first, "\"trial_ns\": [5], \"reference_ns\": [4]");
	assert_string_equal(printed_by(result_write, first), first);
	assert_string_equal(printed_by(result_write, formatted("\xef\xbb\xbf%s\r\n", first)),
			    first);
	assert_string_equal(printed_by(result_write, curve), curve);
}

TEST(tables_and_csv_say_what_the_file_holds)
{
	assert_contains(printed_by(print_table, profile), "1 of 2 touched pages matters");
	assert_contains(printed_by(print_table, rank), "3.00 times as long");
	assert_contains(printed_by(print_csv, profile), "\nheap,[heap],3,t,0,0.5,,,true,1,0,,,\n");
	assert_contains(printed_by(print_csv, rank), "\n0,30,,,0\n2,10,,,0\n");
}

TEST(every_truncation_is_called_one)
{
	for (int length = 1; length < (int)strlen(profile); length++)
		assert_refused(formatted("%.*s", length, profile), "truncated");
	assert_refused("", "empty");
}

TEST(wrong_contents_are_named)
{
	assert_refused("[]", "not a bbprof result");
	assert_refused("{\"pages\": [7], \"format\": \"bbprof\", \"version\": 2}", "version 2");
	assert_refused("{" HEAD ", \"kind\": \"poem\"}", "\"poem\"");
	assert_refused("{" HEAD ", \"kind\": \"profile\"}", "\"pages\"");
	assert_refused("{" HEAD ", \"kind\": \"profile\", \"pages\": [" PAGE "}, {}]}",
		       "in page 2");
	assert_refused("{" HEAD ", \"kind\": \"profile\", \"pages\": [" PAGE
		       ", \"samples\": 1.5}]}",
		       "\"samples\"");
	assert_refused(formatted("%s}", rank), "after the end");
}

TEST(a_changed_byte_gives_a_result_or_an_error)
{
	struct random random = { 1 };
	int refused = 0;

	for (int round = 0; round < 4000; round++) {
		char *text = formatted("%s", round % 2 ? profile : rank), *printed;

		text[random_below(&random, strlen(text))] =
			"\"{}[],:-09e.nx \xff"[random_below(&random, 16)];

		struct error *error = convert(text, print_table, &printed);

		refused += error != NULL;
		if (error)
			assert_error(error, STATUS_USAGE, "file");
	}
	assert_in_range(refused, 2000, 3900);
}

#include <glob.h>
#include <sys/stat.h>

#include "arch/time_counter.h"
#include "memmap/region.h"
#include "stats/random.h"
#include "support.h"
#include "util/clock.h"
#include "util/parse.h"
#include "util/text.h"

#include <jansson.h>

TEST(invalid_utf8_is_escaped_and_valid_is_kept)
{
	assert_string_equal(scoped(text_utf8("caf\xc3\xa9 \xf0\x9f\x98\x80\n")),
			    "caf\xc3\xa9 \xf0\x9f\x98\x80\n");
	assert_string_equal(scoped(text_utf8("\xff\xc0\x80\xed\xa0\x80\xc3")),
			    "\\xff\\xc0\\x80\\xed\\xa0\\x80\\xc3");
	assert_string_equal(scoped(text_printable("a\033[0m\xc2\x9b")), "a\\x1b[0m\\xc2\\x9b");
	assert_string_equal(scoped(text_fit("\xc3\xa9\xc3\xa9\xc3\xa9\xc3\xa9\xc3\xa9\xc3\xa9", 5)),
			    "\xc3\xa9\xc3\xa9...");
}

TEST(jansson_accepts_any_escaped_bytes)
{
	struct random random = { 1 };

	for (int round = 0; round < 20000; round++) {
		char bytes[9] = "";

		for (size_t i = 0; i + 1 < sizeof(bytes); i++)
			bytes[i] = (char)(random_next(&random) | (round % 2 ? 0x80 : 1));

		AUTO_FREE char *text = text_utf8(bytes), *fitted = text_fit(bytes, 6);
		json_auto_t *whole = json_string(text), *part = json_string(fitted);

		assert_non_null(whole);
		assert_non_null(part);
		assert_in_range(text_characters(fitted), 1, 6);
	}
}

TEST(near_names_are_told_from_unrelated_ones)
{
	assert_int_equal(text_edit_distance("getDisparty", "getDisparity"), 1);
	assert_int_equal(text_edit_distance("wrok", "work"), 1);
	assert_int_equal(text_edit_distance("WORK", "work"), 0);
	assert_int_not_equal(text_edit_distance("work", "work.constprop.0"), TEXT_UNRELATED);
	assert_int_equal(text_edit_distance("work", "main"), TEXT_UNRELATED);
	assert_int_equal(text_edit_distance("f", "g"), TEXT_UNRELATED);
}

TEST(durations_are_read_and_written)
{
	const char *bad[] = {
		"", "ms", "-1s", "0", "1e3", "0x10", "1,000s", "1sec", "inf", "1.2.3s"
	};
	uint64_t ns;

	assert_true(parse_duration("250us", &ns) && ns == 250000);
	assert_true(parse_duration("1.5", &ns) && ns == 1500000000);
	assert_true(parse_duration("2m", &ns) && ns == 120000000000);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(parse_duration(bad[i], &ns));
	assert_string_equal(text_duration(1610000).text, "1.61 ms");
	assert_string_equal(text_duration(999.7).text, "1.00 us");
	assert_string_equal(text_duration(600e9).text, "10.0 min");
}

TEST(integers_and_regions_are_read_strictly)
{
	uint64_t value;
	unsigned int regions;

	assert_true(parse_integer("010", 1, 10, &value) && value == 10);
	assert_false(parse_integer("11", 1, 10, &value));
	assert_false(parse_integer("-1", 0, UINT64_MAX, &value));
	assert_false(parse_integer("99999999999999999999", 0, UINT64_MAX, &value));
	assert_true(regions_parse("stack,heap", &regions));
	assert_string_equal(scoped(regions_format(regions)), "heap,stack");
	assert_true(regions_parse("all", &regions) && regions == REGIONS_ALL);
	assert_false(regions_parse("", &regions));
}

static void replace(const char *path, const char *text, bool commit)
{
	CLEANUP(replacement_deinit) struct replacement file = { 0 };

	assert_ok(replacement_init(&file, path));
	fputs(text, file.stream);
	if (commit)
		assert_ok(replacement_commit(&file, true));
}

TEST(a_replacement_keeps_the_old_file_its_mode_and_its_link)
{
	struct stat info;
	glob_t files;

	write_text("real", "one");
	assert_int_equal(chmod("real", 0640) || symlink("real", "link"), 0);
	replace("link", "two", true);
	replace("link", "abandoned", false);
	assert_string_equal(read_file("real", NULL), "two");
	assert_string_equal(read_file("real.old", NULL), "one");
	assert_true(!lstat("link", &info) && S_ISLNK(info.st_mode));
	assert_true(!stat("real", &info) && (info.st_mode & 0777) == 0640);
	assert_int_equal(glob("*", 0, NULL, &files), 0);
	assert_int_equal(files.gl_pathc, 3);
	globfree(&files);
}

TEST(a_pipe_is_written_in_place)
{
	assert_int_equal(mkfifo("pipe", 0600), 0);
	assert_true(file_is_stream("pipe"));
	assert_ok(file_check_writable("pipe"));
	assert_true(file_is_stream("pipe"));
}

TEST(the_calibrated_counter_keeps_time_with_the_clock)
{
	double ns_per_tick = time_counter_calibrate().ns_per_tick;
	uint64_t outer_start = clock_now_ns(), start = insn_counter(), inner_start = clock_now_ns();

	usleep(100000);

	uint64_t inner_end = clock_now_ns(), end = insn_counter(), outer_end = clock_now_ns();

	assert_between((double)(end - start) * ns_per_tick,
		       0.99 * (double)(inner_end - inner_start),
		       1.01 * (double)(outer_end - outer_start));
}

/* Files that users bring: of earlier releases, of the original BBProf, edited, and damaged. */
#include <ctype.h>

#include "e2e/harness.h"
#include "e2e/legacy_profile.h"
#include "fuzz/parsers.h"
#include "stats/random.h"

static const char *const kinds[] = { "profile",	 "rank",     "migrate", "membench",  "roi",
				     "counters", "regulate", "inject",	"functions", NULL };

#define each_kind(kind) for (const char *const *kind = kinds; *kind; kind++)

static char *released(const char *kind)
{
	return built(formatted("tests/results/v1/%s.json", kind));
}

static json_t *shown(const char *path, const char *option)
{
	write_text("shown.json", succeeds(bbprof("show", path, "--format=json", option)).out);
	return load("shown.json");
}

TEST(a_file_of_version_1_is_shown_plotted_and_reported_for_every_kind)
{
	require_gnuplot();
	each_kind(kind) {
		assert_true(strlen(succeeds(bbprof("show", released(*kind))).out) > 100);
		succeeds(bbprof("plot", released(*kind), "-o", "plot.svg"));
		assert_contains(read_file("plot.svg", NULL), "</svg>");
		assert_string_equal(
			succeeds(bbprof("report", "-q", released(*kind), "-o", "page.html")).err,
			"");
	}
}

/* Drops the keys that are null, and makes each whole number a real one. Takes the reference. */
static json_t *retyped(json_t *value)
{
	const char *key;
	json_t *member;
	size_t index;
	void *next;

	json_object_foreach_safe(value, next, key, member) {
		if (json_is_null(member))
			json_object_del(value, key);
		else
			json_object_set_new(value, key, retyped(json_incref(member)));
	}
	json_array_foreach(value, index, member)
		json_array_set_new(value, index, retyped(json_incref(member)));
	if (!json_is_integer(value))
		return value;
	member = json_real((double)json_integer_value(value));
	json_decref(value);
	return member;
}

TEST(a_file_that_another_tool_has_rewritten_reads_the_same)
{
	each_kind(kind) {
		json_auto_t *edited = retyped(json_deep_copy(load(released(*kind))));
		char *text = scoped(
			json_dumps(edited, JSON_SORT_KEYS | JSON_INDENT(3) | JSON_ENSURE_ASCII));
		FILE *file = fopen("edited.json", "w");

		fputs("\xef\xbb\xbf", file);
		for (; *text; text++) {
			if (*text == '\n')
				fputc('\r', file);
			if (text[0] == '.' && text[1] == '0' && strchr(",\n", text[2]))
				text += fputs("e0", file) >= 0;
			else
				fputc(*text, file);
		}
		fclose(file);
		assert_string_equal(succeeds(bbprof("show", "edited.json", "--format=csv")).out,
				    succeeds(bbprof("show", released(*kind), "--format=csv")).out);
		assert_string_equal(succeeds(bbprof("show", "edited.json")).out,
				    succeeds(bbprof("show", released(*kind))).out);
	}
}

static struct finished show_edited(const json_t *document)
{
	assert_int_equal(json_dump_file(document, "edited.json", 0), 0);
	return bbprof("show", "edited.json");
}

/* Of a list, only the first record loses keys. */
static void try_without_each_key(const json_t *document, json_t *part)
{
	json_auto_t *whole = json_copy(part);
	const char *key;
	json_t *member;

	if (json_is_array(part))
		try_without_each_key(document, json_array_get(part, 0));
	json_object_foreach(whole, key, member) {
		json_object_set_new(part, key, json_null());

		struct finished null = show_edited(document);

		json_object_del(part, key);

		struct finished missing = show_edited(document);

		if (strcmp(null.out, missing.out) != 0 || strcmp(null.err, missing.err) != 0 ||
		    (missing.status && missing.status != 2) || strstr(missing.out, " nan"))
			fail_msg("without \"%s\": %s%s%s", key, missing.out, missing.err, null.err);
		json_object_set(part, key, member);
		try_without_each_key(document, member);
	}
}

TEST(any_key_may_be_null_or_missing_to_the_same_effect)
{
	each_kind(kind) {
		json_auto_t *document = json_deep_copy(load(released(*kind)));

		try_without_each_key(document, document);
	}
}

TEST(what_is_past_a_limit_or_no_result_is_refused)
{
	char *deep = formatted("{\"format\": \"bbprof\", \"x\": %*s", 100000, "");

	memset(strrchr(deep, ':') + 1, '[', 100000);
	write_text("deep.json", deep);
	fails_with(bbprof("show", "deep.json"), 2, "depth of 2048");

	FILE *file = fopen("many.json", "w");

	fputs("{\"format\": \"bbprof\", \"x\": [", file);
	for (int i = 0; i < 10000000; i++)
		fputs("0,", file);
	fputs("0]}", file);
	fclose(file);
	fails_with(bbprof("show", "many.json"), 2, "10 million values");
	write_text("wide.json", "{\"format\": \"bbprof\", \"x\": [0, \"]\\\"\", ");
	assert_int_equal(truncate("wide.json", 300 << 20), 0);
	fails_with(bbprof("show", "wide.json"), 2, "256 MiB");
	assert_int_equal(truncate("wide.json", 3LL << 30), 0);
	fails_with(bbprof("show", "wide.json"), 2, "2 GiB");
	write_file("wide.json", "\xff\xfe{\0}\0", 6);
	fails_with(bbprof("show", "wide.json"), 2, "UTF-16");
	write_text("diff.json", succeeds(bbprof("diff", "--format=json", released("profile"),
						released("profile")))
					.out);
	fails_with(bbprof("show", "diff.json"), 2, "printed output");
}

static void write_original(const char *path, bool later, uint64_t first, uint64_t second)
{
	size_t bytes;
	const char *data = original_profile(later, first, second, &bytes);

	write_file(path, data, bytes);
}

static json_t *page_at(const json_t *profile, size_t index)
{
	return json_array_get(json_object_get(profile, "pages"), index);
}

TEST(both_forms_of_the_original_profile_are_read_in_either_mode)
{
	for (int later = 0; later < 2; later++) {
		write_original("kept.prof", later, 80000, 50000);

		json_t *profile = shown("kept.prof", "-q");

		assert_int_equal(json_array_size(json_object_get(profile, "pages")), 10);
		assert_string_equal(text_at(page_at(profile, 0), "mapping"), "[vma:7]");
		assert_true(number_at(page_at(profile, 0), "impact") == 0.5);
		assert_int_equal(number_at(page_at(profile, 0), "max_cycles"), 50100);
		assert_int_equal(number_at(page_at(profile, 1), "offset"), 5);
		assert_int_equal(number_at(page_at(profile, 1), "samples"), 3);
		assert_true(has_warning(profile, "legacy"));
		assert_contains(succeeds(bbprof("show", "shown.json")).out,
				"2 of 10 touched pages matter");
		fails_with(bbprof("show", "--mode=drop", "shown.json"), 2, "converted");
	}
	write_original("dropped.prof", true, 300000, 110000);
	assert_true(number_at(page_at(shown("dropped.prof", "--mode=drop"), 0), "impact") == 2);
	write_original("other.prof", false, 100000, 50000);
	assert_contains(succeeds(bbprof("diff", "kept.prof", "other.prof")).out, "[vma:2]+5");
	fails_with(bbprof("diff", "--by=thread", "kept.prof", "other.prof"), 2,
		   "page|object|region");
	assert_contains(succeeds(bbprof("diff", "kept.prof", released("profile"))).err, "original");
	fails_with(bbprof("rank", "-i", "kept.prof", target("chase"), "work"), 2,
		   "original BBProf");
	assert_int_equal(truncate("other.prof", 100), 0);
	fails_with(bbprof("show", "other.prof"), 2, "truncated");
	assert_int_equal(truncate("other.prof", 4000), 0);
	fails_with(bbprof("show", "other.prof"), 2, "original BBProf");
	require_gnuplot();
	check_views("shown.json", "[vma:2]");
	succeeds(bbprof("plot", "kept.prof"));
	succeeds(bbprof("report", "kept.prof"));
	assert_contains(read_file("kept.prof.html", NULL), "bbprof profile PROGRAM FUNCTION");
}

/* Replaces a number or a word, or any bytes, by something that parsers get wrong. */
static char *mutate(struct random *random, const char *data, size_t *bytes)
{
	static const char *const pieces[] = { "",
					      "0",
					      "-1",
					      "1e-300",
					      "9e15",
					      "-9e15",
					      "0.5",
					      "1e999",
					      "null",
					      "true",
					      "[]",
					      "{}",
					      "\"\"",
					      "\\u001b",
					      "99999999999999999999",
					      "-",
					      ",",
					      "/",
					      ":",
					      "%",
					      "x",
					      "\n",
					      "\xff\xff\xff\xff" };
	size_t at = random_below(random, *bytes + 1), end = at, length = *bytes;
	char *mutant;
	FILE *file = xmemstream(&mutant, bytes);

	if (random_below(random, 4)) {
		at += strcspn(data + at, "0123456789");
		end = at + strspn(data + at, "0123456789.e-");
		while (at && (isdigit((unsigned char)data[at - 1]) || data[at - 1] == '.'))
			at--;
	} else {
		end += random_below(random, length - at < 40 ? length - at + 1 : 40);
	}
	fwrite(data, 1, at, file);
	fputs(pieces[random_below(random, random_below(random, 2) ? 9 : ARRAY_SIZE(pieces))], file);
	fwrite(data + end, 1, length - end, file);
	fclose(file);
	return mutant;
}

static void fuzz(enum parser parser, const char *seed, size_t seed_bytes, int rounds)
{
	struct random random = { seed_bytes };

	for (int round = 0; round < rounds; round++) {
		size_t bytes = seed_bytes;
		char *data = memcpy(xcalloc(bytes + 1, 1), seed, bytes);

		for (int changes = round % 4; changes >= 0; changes--) {
			char *before = data;

			/* A binary file whose length changes is refused at once. */
			if (parser == PARSER_LEGACY && round % 8) {
				data[random_below(&random, bytes)] = (char)random_next(&random);
				continue;
			}
			data = mutate(&random, before, &bytes);
			free(before);
		}
		parsers_try(parser, data, bytes);
		free(data);
	}
}

/* parsers_try() aborts if a promise is broken, and the sanitizers do if memory is. */
TEST(no_parser_breaks_on_damaged_input)
{
	static const char *const values[] = { "420K",
					      "1.5GiB",
					      "250us",
					      "100MB/s",
					      "5M/s",
					      "12.5%",
					      "0-3,8",
					      "0-3,9/16",
					      "write:420Kx3",
					      "1:100",
					      "heap,stack",
					      "pool-1",
					      "1/4*bus_access + 2*r2a" };
	char *maps = scoped(file_read("/proc/self/smaps"));
	size_t bytes;

	each_kind(kind) {
		char *text = read_file(released(*kind), &bytes);

		fuzz(PARSER_RESULT, text, bytes, 300);
	}
	for (int later = 0; later < 2; later++) {
		char *data = original_profile(later, 80000, 50000, &bytes);

		fuzz(PARSER_LEGACY, data, bytes, 1000);
	}
	maps[2000] = '\0';
	fuzz(PARSER_MAPS, maps, 2000, 3000);
	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		fuzz(PARSER_VALUES, values[i], strlen(values[i]), 200);
}

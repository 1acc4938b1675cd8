/*
 * Stored results show what they showed in the release that wrote them. Each line of
 * tests/results/v1/printed/commands names a file with that release's output, and then the command.
 */
#include "harness.h"
#include "util/text.h"

#define MAX_WORDS 6

static char *stored(const char *name)
{
	return built(formatted("tests/results/v1/%s", name));
}

/* A later release may add keys, and must keep every value. */
static void assert_same_values(const json_t *now, json_t *released, const char *key)
{
	const char *name;
	json_t *member;
	size_t index;

	json_object_foreach(released, name, member)
		assert_same_values(json_object_get(now, name), member, name);
	json_array_foreach(released, index, member)
		assert_same_values(json_array_get(now, index), member, key);
	if (json_is_object(released) ? !json_is_object(now) :
	    json_is_array(released)  ? json_array_size(now) != json_array_size(released) :
				       !json_equal(now, released))
		fail_msg("\"%s\" was lost or changed", key);
}

static void check_command(char *line)
{
	char *expected = stored(strsep(&line, " "));
	const char *words[MAX_WORDS + 1] = { 0 };

	print_message("%s\n", line);
	for (size_t i = 0; line && i < MAX_WORDS; i++) {
		words[i] = strsep(&line, " ");
		if (text_ends_with(words[i], ".json"))
			words[i] = stored(words[i]);
	}

	char *printed = succeeds(finish(start_words((struct launch){ 0 }, words))).out;

	if (text_ends_with(expected, ".csv")) {
		assert_string_equal(printed, read_file(expected, NULL));
		return;
	}

	json_auto_t *now = json_loads(printed, 0, NULL);

	assert_same_values(now, load(expected), expected);
}

TEST(results_of_format_1_give_the_json_and_csv_of_their_release)
{
	char *lines = read_file(stored("printed/commands"), NULL);

	assert_non_null(strchr(lines, '\n'));
	while (*lines)
		check_command(strsep(&lines, "\n"));
}

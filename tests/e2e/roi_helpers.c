#include "e2e/roi_helpers.h"

#include "util/text.h"

char *roi_source(const char *name)
{
	return target(formatted("roi/%s", name));
}

const char *clang_version(void)
{
	return getenv("BBPROF_TEST_CLANG") ?: "19";
}

char *use_clang(void)
{
	char *name = formatted("clang-%s", clang_version()),
	     *path = scoped(file_find_program(name));

	require(path && !access(built(formatted("roi/pass-%s.so", clang_version())), R_OK), "llvm",
		"clang or its pass is not installed");
	setenv("BBPROF_CLANG", name, 1);
	return path;
}

json_t *roi_record(const char *list, const char *name)
{
	json_t *records = json_object_get(load(ROI), list), *record;
	size_t i;

	json_array_foreach(records, i, record) {
		if (strcmp(text_at(record, "name"), name) == 0)
			return record;
	}
	fail_msg("\"%s\" is not among the %s", name, list);
	return NULL;
}

void check_expectations(struct finished run, size_t min)
{
	size_t count = 0;

	for (char *rest = formatted("%s", run.out), *line; (line = strsep(&rest, "\n"));) {
		if (!text_starts_with(line, "expect "))
			continue;
		strsep(&line, " ");

		const char *region = strsep(&line, " "), *key = strsep(&line, " ");
		double value = number_at(roi_record("regions", region), key);

		if (value != strtod(line ?: "nan", NULL))
			fail_msg("%s of %s is %.0f, not %s, by %s", key, region, value, line,
				 getenv("BBPROF_CLANG"));
		count++;
	}
	assert_between(count, min, SIZE_MAX);
}

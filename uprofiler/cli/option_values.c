/* The parsers for values that the options of several commands take. */
#include "cli/options.h"
#include "platform/cpus.h"

#define MAX_SAMPLES 1000000

const char *option_flag(void *member, UNUSED const char *text)
{
	*(bool *)member = true;
	return NULL;
}

const char *option_text(void *member, const char *text)
{
	*(const char **)member = text;
	return *text ? NULL : "a value that is not empty";
}

const char *option_file(void *member, const char *text)
{
	return option_text(member, text) ? "a file name" : NULL;
}

const char *option_output(void *member, const char *text)
{
	return option_file(member, strcmp(text, "-") == 0 ? "/dev/stdout" : text);
}

const char *option_names(void *member, const char *text)
{
	bool valid = true;

	*(const char **)member = text;
	for (char *name; (name = parse_next_name(&text)); free(name)) {
		const char *rest = text;

		valid &= *name != '\0';
		for (char *other; (other = parse_next_name(&rest)); free(other))
			valid &= strcmp(name, other) != 0;
	}
	return valid ? NULL : "different names, with commas between them";
}

const char *option_time(void *member, const char *text)
{
	return parse_duration(text, member) ? NULL : "a time, such as 500ms, 30s or 2m";
}

const char *option_size(void *member, const char *text)
{
	return parse_size(text, member) ? NULL : "a size, such as 420K or 64M";
}

const char *option_samples(void *member, const char *text)
{
	return parse_integer(text, 1, MAX_SAMPLES, member) ? NULL : "a number from 1 to 1000000";
}

const char *option_seed(void *member, const char *text)
{
	return parse_integer(text, 0, 1ULL << 52, member) ? NULL : "a number from 0 to 2^52";
}

const char *option_top(void *member, const char *text)
{
	*(size_t *)member = SIZE_MAX;
	return strcasecmp(text, "all") == 0 || parse_integer(text, 1, SIZE_MAX, member) ?
		       NULL :
		       "a number from 1, or \"all\"";
}

const char *option_pid(void *member, const char *text)
{
	uint64_t pid = 0;
	bool is_valid = parse_integer(text, 1, INT32_MAX, &pid);

	*(pid_t *)member = (pid_t)pid;
	return is_valid ? NULL : "the id of one process, as pidof prints it";
}

const char *option_cpu(void *member, const char *text)
{
	return cpus_parse_one(text, member) ? NULL : "the number of a core";
}

const char *option_cpus(void *member, const char *text)
{
	return cpus_parse(text, member) ? NULL : CPUS_HELP;
}

const char *option_then(void *member, const char *text)
{
	static const char *const names[] = { "finish", "kill", NULL };

	return CHOOSE(*(bool *)member, text, names) ? NULL : "finish|kill";
}

bool option_match_name(void *member, const char *text, const char *const *names)
{
	int index = parse_choice(text, names);

	*(const char **)member = index < 0 ? NULL : names[index];
	return index >= 0;
}

const char *option_percent(void *member, const char *text)
{
	double *share = member;

	return parse_percent(text, share) && *share > 0 && *share <= 1000 ?
		       NULL :
		       "a percentage above 0%, such as 10%";
}

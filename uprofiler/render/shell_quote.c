#include "render/shell_quote.h"

#include <inttypes.h>
#include <sys/param.h>

#include "util/text.h"

#define PLAIN_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,:/@%="

/* A result stores each byte that is not UTF-8 as \xNN. */
static char *original_bytes(const char *stored)
{
	char *bytes = xstrdup(stored), *to = bytes;

	for (const char *at = stored; *at; at++) {
		bool is_byte = text_starts_with(at, "\\x") && strspn(at + 2, "89abcdef") &&
			       strspn(at + 3, "0123456789abcdef");

		*to++ = (char)(is_byte ? strtol((char[]){ at[2], at[3], '\0' }, NULL, 16) : *at);
		at += is_byte ? 3 : 0;
	}
	*to = '\0';
	return bytes;
}

static void put_word(FILE *file, const char *stored)
{
	AUTO_FREE char *word = original_bytes(stored);
	AUTO_FREE char *printable = text_printable(word);
	/* Only these quotes can show a control character. */
	bool escaped = strcmp(printable, word) != 0;

	if (*word && !word[strspn(word, PLAIN_LETTERS)]) {
		fprintf(file, " %s", word);
		return;
	}
	fputs(escaped ? " $'" : " '", file);
	for (const unsigned char *at = (const unsigned char *)word; *at; at++) {
		if (escaped && (*at < ' ' || *at > '~' || *at == '\'' || *at == '\\'))
			fprintf(file, "\\x%02x", *at);
		else if (*at == '\'')
			fputs("'\\''", file);
		else
			fputc(*at, file);
	}
	fputc('\'', file);
}

static void put_option(FILE *file, const char *name, const char *value)
{
	/* That is what a result without the key is read as. */
	if (!value || strcmp(value, "unknown") == 0)
		return;
	fprintf(file, " --%s", name);
	put_word(file, value);
}

static void put_meters(FILE *file, const struct result *result, enum meter kind)
{
	AUTO_FREE char *names = NULL;

	/* The last of the phases is the rest. */
	for (size_t i = 0; i + (kind == METER_PHASE) < result->meters[kind].count; i++) {
		AUTO_FREE char *before = names;

		names = xasprintf("%s%s%s", before ?: "", i ? "," : "",
				  result->meters[kind].at[i].name);
	}
	put_option(file, meter_keys[kind], names);
}

static void put_placement(FILE *file, const struct result *result)
{
	static const char *const sweeps[] = { "", " --sweep", " --sweep-colors", " --sweep-size" };
	const struct scenario_record *last = &result->scenarios.at[result->scenarios.count - 1];

	if (result->pool)
		fprintf(file, " --top %" PRId64, last->pages);
	if (result->stressor_op) {
		AUTO_FREE char *stress = xasprintf("%s:%" PRId64 "Kx%" PRId64, result->stressor_op,
						   last->stressor_bytes >> 10, result->stressors);

		put_option(file, "interfere", stress);
	}
	vec_each(point, &result->scenarios) {
		/* Otherwise the stressors were only kept out of the pool's colors. */
		if (strcmp(point->moved ?: "", "stressors") == 0) {
			put_option(file, "interfere-pool", point->pool);
			break;
		}
	}
	fputs(sweeps[result_sweep(result)], file);
}

static void put_experiment(FILE *file, const struct result *result)
{
	put_word(file, result_is_legacy(result) ? "PROGRAM" : result->target.program);
	put_word(file, result_is_legacy(result) ? "FUNCTION" : result->target.function);
	if (result->target.call_first != 1 || result_more_calls(result))
		put_option(file, "call", result_calls(result).text);
	put_meters(file, result, METER_EVENT);
	put_meters(file, result, METER_PHASE);
	put_option(file, "rank-by", result->ranked_by);
	put_option(file, "regions", result_regions(result) == REGIONS_ALL ? NULL : result->regions);
	put_option(file, "backend", result->kind == RESULT_MIGRATE ? NULL : result->backend);
	put_option(file, "mode", result->kind == RESULT_PROFILE ? result->mode : NULL);
	put_option(file, "pool", result->pool);
	put_option(file, "rest", result->rest);
	fputs(result->reversed ? " --reverse" : "", file);
	if (result->kind == RESULT_MIGRATE)
		put_placement(file, result);
	fputs(result->target.args.count ? " --" : "", file);
}

static void put_watch(FILE *file, const struct result *result)
{
	put_word(file, result->target.program);
	if (result->traffic.period > 1)
		fprintf(file, " --sample %" PRId64, result->traffic.period);
	put_option(file, "membench", result->traffic.membench);
	fputs(result->target.args.count ? " --" : "", file);
}

/* Leaves out --restart, which may be a consent to repeat effects that the reader has not given. */
static void put_typed_words(FILE *file, const struct result *result)
{
	bool is_own = true;

	for (size_t i = 0; i < result->words.count; i++) {
		const char *word = result->words.at[i];

		is_own &= strcmp(word, "--") != 0;
		if (is_own && strcmp(word, "--restart") == 0)
			i++;
		else if (!is_own || !text_starts_with(word, "--restart="))
			put_word(file, word);
	}
}

char *command_of(const struct result *result)
{
	char *text;
	size_t bytes;
	FILE *file = xmemstream(&text, &bytes);

	fprintf(file, "bbprof %s", result_kind_names[result->kind]);
	put_typed_words(file, result);
	if (result_has_function(result))
		put_experiment(file, result);
	if (result->kind == RESULT_ROI)
		put_watch(file, result);
	for (size_t i = 0; !result->words.count && i < result->target.args.count; i++)
		put_word(file, result->target.args.at[i]);
	fclose(file);
	return text;
}

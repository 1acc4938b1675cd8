#include "render/shell_quote.h"

#include "util/text.h"

#define UNQUOTED_CHARACTERS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,:/@%="

/* Returns @stored with its \xNN escapes undone. Results store bytes that are not UTF-8 that way. */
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
	/* Control characters need the $'...' form of quoting. */
	bool escaped = strcmp(printable, word) != 0;

	if (*word && !word[strspn(word, UNQUOTED_CHARACTERS)]) {
		fputs(word, file);
		return;
	}
	fputs(escaped ? "$'" : "'", file);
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

char *shell_quote(const string_list *words)
{
	char *text;
	size_t bytes;
	FILE *file = xmemstream(&text, &bytes);

	vec_each(word, words) {
		fputs(word == words->at ? "" : " ", file);
		put_word(file, *word);
	}
	fclose(file);
	return text;
}

#include "render/html.h"

#include <ctype.h>

#include "util/text.h"

void html_text(FILE *file, const char *text)
{
	AUTO_FREE char *printable = text_printable(text);

	for (const char *at = printable; *at; at++) {
		if (strchr("<>&\"'", *at))
			fprintf(file, "&#%d;", *at);
		else
			fputc(*at, file);
	}
}

void html_picture(FILE *file, const char *svg, size_t bytes, const char *description)
{
	fputs("<img alt=\"", file);
	html_text(file, description);
	fputs("\" src=\"data:image/svg+xml,", file);
	for (const unsigned char *at = (const unsigned char *)svg; bytes--; at++) {
		if (*at < 0x80 && (isalnum(*at) || (*at && strchr(" '.,:/=-()", *at))))
			fputc(*at, file);
		else
			fprintf(file, "%%%02x", *at);
	}
	fputs("\">\n", file);
}

/* Every parser that is written here, behind one entry for any fuzzer. A fault aborts. */
#pragma once

#include <stddef.h>

enum parser {
	PARSER_RESULT,
	PARSER_LEGACY,
	PARSER_MAPS,
	PARSER_VALUES,
	PARSERS,
};

void parsers_try(enum parser parser, const void *data, size_t bytes);

/* For libFuzzer. Each input goes to every parser, and all but one refuse it at once. */
#include <stdint.h>

#include "fuzz/parsers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	for (int parser = 0; parser < PARSERS; parser++) {
		if (parser != PARSER_VALUES || bytes < 1000)
			parsers_try((enum parser)parser, data, bytes);
	}
	return 0;
}

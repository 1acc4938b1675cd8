#include "e2e/legacy_profile.h"

#include "support.h"

#define DEFAULT_CYCLES 100000
#define PUT(type, ...) fwrite((type[]){ __VA_ARGS__ }, sizeof((type[]){ __VA_ARGS__ }), 1, file)

/* Writes the pages of one mapping. The original left junk in its padding and pointer fields. */
static void put_block(FILE *file, uint32_t mapping, uint32_t pages, uint32_t odd_page, uint64_t odd)
{
	PUT(uint32_t, mapping, pages);
	for (uint32_t page = pages; page--;) {
		uint64_t cycles = page == odd_page ? odd : DEFAULT_CYCLES;

		PUT(uint32_t, page, 0xdeadbeef);
		PUT(uint64_t, cycles - 100, cycles + 100);
		PUT(double, (double)cycles);
	}
}

char *original_profile(bool later, uint64_t cycles_of_2_5, uint64_t cycles_of_7_1, size_t *bytes)
{
	char *data;
	FILE *file = xmemstream(&data, bytes);

	PUT(uint32_t, 2, 2, 8, 0, 0, 0x1234, 0x7f, 7, 2, 0, 0, 0x5678, 0x7f, 2, 3);
	if (later)
		PUT(uint32_t, 1400);
	put_block(file, 2, 8, 5, cycles_of_2_5);
	put_block(file, 7, 2, 1, cycles_of_7_1);
	fclose(file);
	return scoped(data);
}

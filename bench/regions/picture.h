/* Has stb_image_write encode a generated picture, for stb_image to decode. Both are Debian's. */
#pragma once

/* Keep the linter out of stb's implementation. */
#ifndef __clang_analyzer__
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#endif
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

#include <string.h>

#include "rounds.h"

#define SIDE 384

static unsigned char *encoded;
static int encoded_bytes;

static unsigned char *paint(void)
{
	unsigned char *pixels = malloc(3UL * SIDE * SIDE);

	encoded = malloc(8UL * SIDE * SIDE);
	for (int i = 0; i < 3 * SIDE * SIDE; i++) {
		int x = i / 3 % SIDE, y = i / 3 / SIDE;

		pixels[i] = (x * (i % 3 + 1) + (x / 24 ^ y / 16) * 9 + y + random_next() % 6) % 256;
	}
	return pixels;
}

static void append(void *context, void *data, int bytes)
{
	(void)context;
	memcpy(encoded + encoded_bytes, data, bytes);
	encoded_bytes += bytes;
}

static uint64_t decode(void)
{
	int width, height, channels;
	unsigned char *pixels =
		stbi_load_from_memory(encoded, encoded_bytes, &width, &height, &channels, 3);
	uint64_t middle = pixels[3 * SIDE * SIDE / 2];

	stbi_image_free(pixels);
	return middle;
}

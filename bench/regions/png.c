/* stb_image decodes a PNG file. */
#include "picture.h"

int main(int argc, char **argv)
{
	unsigned char *pixels = paint();

	stbi_write_png_to_func(append, NULL, SIDE, SIDE, 3, pixels, 3 * SIDE);
	free(pixels);
	RUN_ROUNDS(argc, argv, decode());
	return 0;
}

/* stb_image decodes a JPEG file. */
#include "picture.h"

int main(int argc, char **argv)
{
	unsigned char *pixels = paint();

	stbi_write_jpg_to_func(append, NULL, SIDE, SIDE, 3, pixels, 90);
	free(pixels);
	RUN_ROUNDS(argc, argv, decode());
	return 0;
}

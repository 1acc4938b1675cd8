/*
 * disparity [WIDTH HEIGHT]
 *
 * Stereo matching. For each shift of the right image it sums squared differences over a window
 * around every pixel, through an integral image, and keeps the shift that fits best. The scene
 * is a textured square in front of a textured wall, so the answer can be checked.
 */
#include "workload.h"

#define SHIFTS 32
#define RADIUS 4
#define WALL_SHIFT 5
#define SQUARE_SHIFT 19

struct stereo {
	size_t width, height;
	uint8_t *left, *right;
	uint32_t *integral; /* one more row and column than the images */
	uint32_t *best_cost;
	uint8_t *best_shift;
};

static void integrate(const struct stereo *stereo, size_t shift)
{
	size_t width = stereo->width;

	for (size_t y = 0; y < stereo->height; y++) {
		const uint8_t *left = stereo->left + y * width, *right = stereo->right + y * width;
		uint32_t *above = stereo->integral + y * (width + 1) + 1, *row = above + width + 1;
		uint32_t sum = 0;

		for (size_t x = 0; x < width; x++) {
			int difference = left[x] - right[x >= shift ? x - shift : 0];

			sum += difference * difference;
			row[x] = above[x] + sum;
		}
	}
}

static void keep_better(const struct stereo *stereo, size_t shift)
{
	size_t width = stereo->width;

	for (size_t y = RADIUS; y + RADIUS < stereo->height; y++) {
		const uint32_t *top = stereo->integral + (y - RADIUS) * (width + 1);
		const uint32_t *bottom = stereo->integral + (y + RADIUS + 1) * (width + 1);

		for (size_t x = RADIUS; x + RADIUS < width; x++) {
			uint32_t cost = bottom[x + RADIUS + 1] - bottom[x - RADIUS] -
					top[x + RADIUS + 1] + top[x - RADIUS];

			if (!shift || cost < stereo->best_cost[y * width + x]) {
				stereo->best_cost[y * width + x] = cost;
				stereo->best_shift[y * width + x] = shift;
			}
		}
	}
}

MEASURED static void disparity(const struct stereo *stereo)
{
	for (size_t shift = 0; shift < SHIFTS; shift++) {
		integrate(stereo, shift);
		keep_better(stereo, shift);
	}
}

static size_t true_shift(const struct stereo *stereo, size_t x, size_t y)
{
	return x * 3 / stereo->width == 1 && y * 3 / stereo->height == 1 ? SQUARE_SHIFT :
									   WALL_SHIFT;
}

int main(int argc, char **argv)
{
	size_t width = argument(argc, argv, 1, 176, 8192),
	       height = argument(argc, argv, 2, 144, 8192);
	size_t pixels = width * height, right = 0;
	struct stereo stereo = {
		width,
		height,
		allocate(pixels, 1),
		allocate(pixels, 1),
		allocate((width + 1) * (height + 1), sizeof(uint32_t)),
		allocate(pixels, sizeof(uint32_t)),
		allocate(pixels, 1),
	};
	uint64_t seed = 1;

	for (size_t i = 0; i < pixels; i++)
		stereo.right[i] = next_random(&seed);
	for (size_t i = 0; i < pixels; i++) {
		size_t shift = true_shift(&stereo, i % width, i / width);

		stereo.left[i] = i % width >= shift ? stereo.right[i - shift] : 0;
	}

	disparity(&stereo);

	for (size_t i = 0; i < pixels; i++)
		right += stereo.best_shift[i] == true_shift(&stereo, i % width, i / width);
	printf("%zu of %zu pixels have their true disparity\n", right, pixels);
	free(stereo.left);
	free(stereo.right);
	free(stereo.integral);
	free(stereo.best_cost);
	free(stereo.best_shift);
	return 0;
}

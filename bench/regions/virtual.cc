/* A scene of shapes, which are scaled and measured through virtual functions. */
#include <memory>
#include <vector>

#include "rounds.h"

struct Shape {
	virtual ~Shape() = default;
	virtual void grow(double factor) = 0;
	virtual double area() const = 0;
};

struct Circle : Shape {
	double radius = 1 + random_next() % 9;

	void grow(double factor) override
	{
		radius *= factor;
	}

	double area() const override
	{
		return 3.14159 * radius * radius;
	}
};

struct Box : Shape {
	double width = 1 + random_next() % 9, height = 1 + random_next() % 9;

	void grow(double factor) override
	{
		width *= factor;
		height *= factor;
	}

	double area() const override
	{
		return width * height;
	}
};

struct Group : Shape {
	std::vector<std::unique_ptr<Shape>> members;

	Group(int count, int depth)
	{
		for (int i = 0; i < count; i++) {
			uint32_t kind = random_next() % 9;

			if (!kind && depth)
				members.push_back(std::make_unique<Group>(6, depth - 1));
			else if (kind % 2)
				members.push_back(std::make_unique<Circle>());
			else
				members.push_back(std::make_unique<Box>());
		}
	}

	void grow(double factor) override
	{
		for (auto &member : members)
			member->grow(factor);
	}

	double area() const override
	{
		double sum = 0;

		for (const auto &member : members)
			sum += member->area();
		return sum;
	}
};

int main(int argc, char **argv)
{
	Group scene(60000, 3);

	RUN_ROUNDS(argc, argv, (scene.grow(1.0001), scene.area()));
	return 0;
}

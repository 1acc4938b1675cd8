/* Virtual calls, exceptions and threads of C++. Built with --roi for the functions in "space". */
#include <future>
#include <initializer_list>
#include <memory>
#include <thread>

#include "expect.h"

struct Filler {
	virtual ~Filler() = default;
	virtual void fill(long *words) const = 0;
};

template <long count> struct Fills : Filler {
	void fill(long *words) const override
	{
		other_fill(words, count);
	}
};

APART static void fill_or_throw(long *words, bool throws)
{
	other_fill(words, 10);
	if (throws)
		throw 1;
	other_fill(words, 100);
}

APART static void pass_through(long *words, bool throws)
{
	BBPROF_ROI_BEGIN("passed");
	fill_or_throw(words, throws);
	BBPROF_ROI_END("passed");
}

namespace space
{
template <typename Word> void work(Word *words, bool throws)
{
	fill_or_throw(words, throws);
}

struct Solver {
	static long step(const long *words)
	{
		return other_sum(words, 7);
	}
};

template <typename Word> struct Row {
	Word *words;

	Word operator[](long count) const
	{
		return other_sum(words, count);
	}

	bool operator<(long count) const
	{
		return other_sum(words, count) < 0;
	}
};
} // namespace space

static void exceptions(long *words)
{
	for (long i = 0; i < hidden(4); i++) {
		try {
			pass_through(words, i % 2);
		} catch (int) {
		}
		try {
			BBPROF_ROI_BEGIN("caught");
			fill_or_throw(words, i % 2);
			BBPROF_ROI_END("caught");
		} catch (int) {
			other_fill(words, 1000);
		}
		BBPROF_ROI_BEGIN("kept");
		try {
			fill_or_throw(words, i % 2);
		} catch (int) {
			other_fill(words, 1);
		}
		BBPROF_ROI_END("kept");
		try {
			space::work(words, i % 2);
		} catch (int) {
		}
		hidden(space::Solver::step(words));
		other_fill(words, 1000);
	}
	/* Each exception that is thrown has an int. */
	for (const char *region : { "passed", "caught", "work" }) {
		expect(region, "calls", 4);
		expect(region, "bytes_written", 8 * 240 + 2 * 4);
	}
	expect("kept", "bytes_written", 8 * 242 + 2 * 4);
	expect_bytes("Solver::step", 4 * 8 * 7, 0);
}

int main()
{
	long *words = new_words(1000), *more = new_words(1000);
	const auto three = std::make_unique<Fills<3>>();
	const auto fifty = std::make_unique<Fills<50>>();
	const Filler *few = static_cast<Filler *>(escaped(three.get()));
	const Filler *many = static_cast<Filler *>(escaped(fifty.get()));

	REGION("virtual", 32, 8 * 53, few->fill(words), many->fill(words));
	expect("virtual", "heap_bytes_read", 16);
	expect("virtual", "unseen_calls", 0);
	exceptions(words);

	BBPROF_ROI_BEGIN("threads");
	std::thread([=] { hidden(other_sum(more, 1000)); }).join();
	BBPROF_ROI_END("threads");
	expect("threads", "threads", 2);

	BBPROF_ROI_BEGIN("async");
	std::async(std::launch::async, [=] { hidden(other_sum(more, 1000)); }).get();
	BBPROF_ROI_END("async");

	hidden(space::Row<long>{ words }[3] + (space::Row<long>{ words } < 5));
	expect_bytes("Row::operator[]", 24, 0);
	expect_bytes("Row::operator<", 40, 0);
	return 0;
}

// Overloads, templates, namespaces, and names as rustc mangles them.
#include <string>
#include <unistd.h>

#include "marks.h"

DEFINE_MARKS;

namespace shop
{
struct Cart {
	KEPT void add(int)
	{
		mark(1);
	}
	KEPT void add(const char *, double)
	{
		mark(2);
	}
	KEPT std::string label() const
	{
		mark(3);
		return {};
	}
	KEPT bool operator<(const Cart &) const
	{
		mark(4);
		return true;
	}
};

template <typename Item> KEPT void pack(Item)
{
	mark(sizeof(Item) == 1 ? 5 : 6);
}
template <typename Item> KEPT void ship(Item)
{
	mark(7);
}
} // namespace shop

namespace
{
KEPT void hidden()
{
	mark(8);
}
} // namespace

void legacy() asm("_ZN4shop5stock5count17h0123456789abcdefE");
void modern() asm("_RNvNtCs1234_4shop5stock7reorder");
KEPT void legacy()
{
	mark(9);
}
KEPT void modern()
{
	mark(10);
}

int main()
{
	shop::Cart cart;

	mark_stride = getpagesize();
	cart.add(1);
	cart.add("", 1);
	cart.label();
	shop::pack('c');
	shop::pack(1L);
	shop::ship(1);
	hidden();
	legacy();
	modern();
	return !(cart < cart);
}

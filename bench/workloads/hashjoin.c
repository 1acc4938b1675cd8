/*
 * hashjoin [CUSTOMERS ORDERS]
 *
 * Joins orders to customers through a chained hash table, which the function allocates and builds
 * itself, and adds up the amounts by country. A few customers place most of the orders.
 */
#include "workload.h"

#define COUNTRIES 64

struct customer {
	uint32_t id;
	uint32_t country;
};

struct order {
	uint32_t customer_id;
	uint32_t amount;
};

struct entry {
	struct entry *next;
	struct customer customer;
};

static uint64_t revenue[COUNTRIES];

static size_t bucket_of(uint32_t id, size_t buckets)
{
	return (uint64_t)(id * 0x9e3779b1U) * buckets >> 32;
}

MEASURED static size_t hashjoin(const struct customer *customers, size_t customer_count,
				const struct order *orders, size_t order_count)
{
	struct entry **table = allocate(customer_count, sizeof(struct entry *));
	struct entry *entries = allocate(customer_count, sizeof(*entries));
	size_t matches = 0;

	for (size_t i = 0; i < customer_count; i++) {
		struct entry **head = &table[bucket_of(customers[i].id, customer_count)];

		entries[i] = (struct entry){ *head, customers[i] };
		*head = &entries[i];
	}
	for (const struct order *order = orders; order < orders + order_count; order++) {
		const struct entry *entry = table[bucket_of(order->customer_id, customer_count)];

		while (entry && entry->customer.id != order->customer_id)
			entry = entry->next;
		if (entry) {
			revenue[entry->customer.country] += order->amount;
			matches++;
		}
	}
	free(entries);
	free(table);
	return matches;
}

int main(int argc, char **argv)
{
	size_t customer_count = argument(argc, argv, 1, 8192, 1 << 26);
	size_t order_count = argument(argc, argv, 2, 65536, 1 << 28);
	struct customer *customers = allocate(customer_count, sizeof(*customers));
	struct order *orders = allocate(order_count, sizeof(*orders));
	uint64_t seed = 1;

	for (size_t i = 0; i < customer_count; i++)
		customers[i] =
			(struct customer){ next_random(&seed), next_random(&seed) % COUNTRIES };
	for (size_t i = 0; i < order_count; i++) {
		double uniform = next_random(&seed) / 2147483648.0;
		size_t who = (size_t)(uniform * uniform * uniform * (double)customer_count);

		orders[i] = (struct order){ customers[who].id, next_random(&seed) % 1000 };
	}

	size_t matches = hashjoin(customers, customer_count, orders, order_count);

	printf("%zu matches, %llu from the first country\n", matches,
	       (unsigned long long)revenue[0]);
	free(orders);
	free(customers);
	return matches != order_count;
}

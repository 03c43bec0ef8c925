/*
 * A web shop's back end, with made-up traffic, for `./dev demo`. Its catalogue stays as it is, and
 * its sessions come and go. It also has two leaks of the usual kinds, which a census finds.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>

enum {
	PRODUCTS = 12000,
	SESSIONS = 6000,
	MAX_CART = 6,
	REQUESTS_PER_TICK = 200,
	TICK_NS = 10 * 1000 * 1000,
};

struct product {
	unsigned id, cents;
	char *title;
	char description[200];
};

struct cart_item {
	struct cart_item *next;
	const struct product *product;
	unsigned quantity;
};

struct session {
	char token[48];
	char user_agent[120];
	struct cart_item *cart;
	unsigned cart_size;
};

struct address {
	char street[96], city[48], postcode[16];
};

struct order {
	struct order *next;
	struct cart_item *items;
	struct address *ship_to;
	unsigned long number, cents;
	char payment_reference[64];
};

struct shop {
	struct product *catalogue[PRODUCTS];
	struct session *sessions[SESSIONS];
	struct order *awaiting_payment;
	unsigned long orders, revenue;
};

struct shop shop;

static void *allocate(size_t size)
{
	void *memory = calloc(1, size);
	if (!memory)
		abort();
	return memory;
}

static unsigned pick(unsigned choices)
{
	return (unsigned)random() % choices;
}

static void load_catalogue(void)
{
	for (unsigned id = 0; id < PRODUCTS; id++) {
		struct product *product = shop.catalogue[id] = allocate(sizeof(*product));
		product->id = id;
		product->cents = 199 + pick(9000);
		if (asprintf(&product->title, "Enamel camping mug, pattern %u", id) < 0)
			abort();
	}
}

static void free_items(struct cart_item *item)
{
	for (struct cart_item *next; item; item = next) {
		next = item->next;
		free(item);
	}
}

static void add_to_cart(struct session *session)
{
	struct cart_item *item = allocate(sizeof(*item));
	*item = (struct cart_item){session->cart, shop.catalogue[pick(PRODUCTS)], 1 + pick(3)};
	session->cart = item;
	session->cart_size++;
}

static void on_payment_result(struct order *order, bool is_paid)
{
	/* The first leak: a declined order stays on the list for ever. */
	if (!is_paid)
		return;
	shop.revenue += order->cents;
	shop.awaiting_payment = order->next;
	free_items(order->items);
	free(order->ship_to);
	free(order);
}

static void check_out(struct session *session)
{
	struct order *order = allocate(sizeof(*order));
	order->number = ++shop.orders;
	order->items = session->cart;
	order->ship_to = allocate(sizeof(*order->ship_to));
	for (const struct cart_item *item = order->items; item; item = item->next)
		order->cents += item->product->cents * item->quantity;
	session->cart = NULL;
	session->cart_size = 0;
	order->next = shop.awaiting_payment;
	shop.awaiting_payment = order;
	on_payment_result(order, pick(3) != 0);
}

static void serve_request(void)
{
	struct session **slot = &shop.sessions[pick(SESSIONS)], *session = *slot;
	if (!session) {
		session = *slot = allocate(sizeof(*session));
		snprintf(session->token, sizeof(session->token), "%016lx", random());
	} else if (pick(40) == 0) {
		/* The second leak: a session expires, and nothing frees its cart. */
		free(session);
		*slot = NULL;
	} else if (session->cart_size > pick(MAX_CART)) {
		check_out(session);
	} else {
		add_to_cart(session);
	}
}

int main(void)
{
	/* Under Yama, a process may be traced only by its ancestors and by those whom it names. */
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	load_catalogue();
	for (int i = 0; i < 3 * SESSIONS; i++)
		serve_request();
	puts("ready");
	fflush(stdout);
	for (;;) {
		for (int i = 0; i < REQUESTS_PER_TICK; i++)
			serve_request();
		nanosleep(&(struct timespec){.tv_nsec = TICK_NS}, NULL);
	}
}

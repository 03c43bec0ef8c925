#include "ledger.h"

struct posting {
	struct posting *previous;
	long amount, balance;
};

struct ledger {
	struct posting *last;
	unsigned count;
};

struct journal {
	char lines[200];
	struct ledger *ledger;
};

__thread struct journal *ledger_journal;

struct ledger *ledger_create(ledger_allocator *allocate, unsigned postings)
{
	struct ledger *ledger = allocate(sizeof(*ledger), "ledger");
	*ledger = (struct ledger){0};
	for (; ledger->count < postings; ledger->count++) {
		struct posting *posting = allocate(sizeof(*posting), "posting");
		*posting = (struct posting){ledger->last, 1, ledger->count};
		ledger->last = posting;
	}
	return ledger;
}

void ledger_open_journal(ledger_allocator *allocate)
{
	ledger_journal = allocate(sizeof(*ledger_journal), "journal");
	*ledger_journal = (struct journal){.ledger = ledger_create(allocate, 10)};
}

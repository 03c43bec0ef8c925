/* A library whose structs its users see only declared. */
#pragma once

struct ledger;

typedef void *ledger_allocator(unsigned long size, const char *key);

struct ledger *ledger_create(ledger_allocator *allocate, unsigned postings);

/* Gives the calling thread a journal, in a thread-local variable of the library. */
void ledger_open_journal(ledger_allocator *allocate);

#include "stub/inside/tickets.h"

#include <errno.h>

#include "stub/inside/bell.h"
#include "stub/inside/futex.h"
#include "stub/inside/marks.h"
#include "stub/session.h"

#define PATIENCE (HEAPCENSUS_CENSUS_PATIENCE_SECONDS * SECONDS)
/* However much a daemon goes on talking. */
#define LONGEST_WAIT (300 * SECONDS)

static atomic_uint is_starting, is_taken;
static _Atomic uint64_t last_heard;

/* Written by the thread that set is_taken. */
static unsigned last_ticket;
static atomic_uint awaited;
static _Atomic enum ticket_kind awaited_kind;
static char awaited_label[HEAPCENSUS_MAX_LABEL + 1];

/* Written by the stub. */
static unsigned announced, owing;
static atomic_uint settled;
static atomic_int outcome;

void tickets_reset(bool holds_start)
{
	is_starting = holds_start;
	is_taken = awaited = 0;
}

static uint64_t deadline_of(enum ticket_kind kind, uint64_t began)
{
	if (kind == TICKET_CENSUS)
		return began + PATIENCE;
	uint64_t patience = kind == TICKET_EXIT ? SESSION_EXIT_PATIENCE : PATIENCE;
	return MIN(MAX(began, last_heard) + patience, began + LONGEST_WAIT);
}

static bool await_value(atomic_uint *word, unsigned value, enum ticket_kind kind, uint64_t began)
{
	for (unsigned seen; (seen = *word) != value;) {
		uint64_t deadline = deadline_of(kind, began);
		if (clock_now() >= deadline)
			return false;
		futex_wait(word, seen, deadline);
	}
	return true;
}

int tickets_wait(enum ticket_kind kind, const char *label)
{
	uint64_t began = clock_now();
	if (kind == TICKET_START)
		return await_value(&is_starting, false, kind, began) ? 0 : ETIMEDOUT;
	while (atomic_exchange(&is_taken, true))
		if (!await_value(&is_taken, false, TICKET_CENSUS, began))
			return ETIMEDOUT;
	unsigned ticket = ++last_ticket;
	marks_copy_label(awaited_label, label);
	awaited_kind = kind;
	awaited = ticket;
	bell_ring();
	int result = await_value(&settled, ticket, kind, began) ? outcome : ETIMEDOUT;
	awaited = 0;
	futex_set(&is_taken, false);
	return result;
}

uint64_t tickets_take_new(unsigned daemons, const char **label)
{
	unsigned ticket = awaited;
	if (!ticket || ticket == announced)
		return 0;
	announced = ticket;
	owing = daemons;
	outcome = ENOTCONN;
	*label = awaited_label;
	if (!owing)
		futex_set(&settled, ticket);
	return ticket;
}

bool tickets_is_stale(uint64_t ticket)
{
	return ticket && ticket != awaited;
}

void tickets_note(unsigned daemon, uint64_t ticket, enum ticket_news news)
{
	last_heard = clock_now();
	if (is_starting && news != TICKET_HEARD_FROM && news != TICKET_IMAGE_TAKEN)
		futex_set(&is_starting, false);
	if (news == TICKET_HEARD_FROM || !(owing & daemon) ||
	    (ticket != announced && news != TICKET_DISCONNECTED))
		return;
	if (news == TICKET_IMAGE_TAKEN || news == TICKET_PROCEED)
		outcome = 0;
	else if (news == TICKET_SKIPPED && outcome)
		outcome = EAGAIN;
	if (awaited_kind == TICKET_EXIT && news != TICKET_PROCEED && news != TICKET_DISCONNECTED)
		return;
	owing &= ~daemon;
	if (!owing)
		futex_set(&settled, announced);
}

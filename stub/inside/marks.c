#include "stub/inside/marks.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "stub/clock.h"

enum {
	CAPACITY = 1024
};

static struct {
	atomic_uint sequence; /* one more than the mark's number, once it is written */
	struct mark mark;
} slots[CAPACITY];

static atomic_uint posted, taken, dropped;

void marks_copy_label(char label[HEAPCENSUS_MAX_LABEL + 1], const char *text)
{
	size_t length = text ? strnlen(text, HEAPCENSUS_MAX_LABEL) : 0;
	while (length && ((unsigned char)text[length] & 0xc0) == 0x80)
		length--;
	if (length)
		memcpy(label, text, length);
	label[length] = '\0';
}

void marks_post(const char *label)
{
	unsigned number = posted;
	do {
		if ((int)(number - taken) >= CAPACITY) {
			dropped++;
			return;
		}
	} while (!atomic_compare_exchange_weak(&posted, &number, number + 1));
	struct mark *mark = &slots[number % CAPACITY].mark;
	mark->monotonic_ns = clock_now();
	marks_copy_label(mark->label, label);
	slots[number % CAPACITY].sequence = number + 1;
}

bool marks_take(struct mark *mark)
{
	if (slots[taken % CAPACITY].sequence == taken + 1) {
		*mark = slots[taken % CAPACITY].mark;
		taken++;
		return true;
	}
	unsigned count = atomic_exchange(&dropped, 0);
	mark->monotonic_ns = clock_now();
	snprintf(mark->label, sizeof(mark->label), "(%u marks came too fast and were dropped)",
		 count);
	return count != 0;
}

void marks_clear(void)
{
	taken = posted;
	dropped = 0;
}

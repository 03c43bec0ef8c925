/* Speaks the protocol to a stub, one step at a time, and with none of the daemon's judgement. */
#pragma once

#include "source/frames.h"
#include "tests/support/subject.h"

struct talker {
	int from, to;
	struct process *stub; /* NULL for one inside */
	GByteArray *payload;  /* of the last reply */
	GQueue events;        /* Wire__Event *, that came before a reply */
	GPtrArray *replies;
};

/* What a Capture was answered with. */
struct picture {
	const Wire__CaptureStart *start;
	const Wire__Failure *failure;
	bool is_whole;
	uint64_t bytes, not_resident;
	GHashTable *first_words; /* of each page that came, by its address */
};

/* These exchange the Hellos. A talker lives until the test ends. */
struct talker *talker_open(struct subject subject);
struct talker *talker_open_command(const char *const *command);

/* These read and write nothing yet. */
struct talker *talker_connect(const char *socket_path);
struct talker *talker_spawn(const char *const *command);

/* Reads the magic bytes, and returns the Hello or the Failure. */
const Wire__Reply *talker_hear_greeting(struct talker *talker);

/* Appends the magic bytes and a Hello. */
void talker_add_greeting(GByteArray *bytes, uint32_t major);

/* An outside stub is also waited for. */
void talker_close(struct talker *talker);

void talker_write(struct talker *talker, const void *bytes, size_t size);
void talker_send(struct talker *talker, Wire__Request request);

/* The next reply that is no Event, or NULL at the end. */
const Wire__Reply *talker_receive(struct talker *talker);
const Wire__Event *talker_await_event(struct talker *talker, Wire__Event__Kind kind);

/* Has a ceiling that a loaded machine keeps too. */
Wire__Capture talker_usual_capture(Wire__Method method);

/* Asks, and reads up to the CaptureStart. A large image then waits in mid-stream. */
struct picture *talker_begin(struct talker *talker, Wire__Capture capture);
struct picture *talker_hear_start(struct talker *talker);
struct picture *talker_read_on(struct talker *talker, struct picture *picture);

/* Fail unless the picture is whole, or is refused for that cause and with those words. */
struct picture *talker_capture(struct talker *talker, Wire__Method method);
void talker_expect_refusal(struct talker *talker, Wire__Capture capture, Wire__Failure__Cause cause,
			   const char *words);
void talker_proceed(struct talker *talker, uint64_t ticket);

/* Returns once the stub has cleaned up after its last reply. */
const Wire__Status *talker_settle(struct talker *talker);

/* Fails unless every page of that range came, and starts as the puppet fills it. */
void talker_assert_filled(const struct picture *picture, long address, long size);
const Wire__Mapping *talker_mapping(const struct picture *picture, long address);

#define METHOD(name) WIRE__METHOD__##name
#define CAUSE(name) WIRE__FAILURE__CAUSE__##name
#define EVENT(name) WIRE__EVENT__KIND__##name
#define MIB (1L << 20)

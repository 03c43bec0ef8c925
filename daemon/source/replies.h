/*
 * Reads a stub's frames from a link, and holds them to the protocol's limits. What the replies mean
 * is left to decoder.h.
 */
#pragma once

#include "proto/frame.h"
#include "source/copiers.h"

struct replies;

typedef void replies_listener(void *context, const Wire__Event *event);

/* Takes the link over. Events go to the listener, or nowhere if that is NULL. */
struct replies *replies_create(struct link *link, replies_listener *listen, void *context);
void replies_destroy(struct replies *replies);

/* Adds the size of each frame to `*total`, from now on. */
void replies_count_bytes(struct replies *replies, uint64_t *total);

struct link *replies_link(const struct replies *replies);

/*
 * The next reply but for events and unknown messages, valid until the next call. A Failure becomes
 * the error. It may be told from a broken stream by replies_refused().
 */
MUST_CHECK const Wire__Reply *replies_next(struct replies *replies, GError **error);
MUST_CHECK const Wire__Reply *replies_expect(struct replies *replies, Wire__Reply__BodyCase body,
					     GError **error);
bool replies_refused(const struct replies *replies);

/* Hands the last reply over, to be freed with replies_free(). */
Wire__Reply *replies_keep(struct replies *replies);
void replies_free(Wire__Reply *reply);

/* One message on its own. NULL if it is malformed or would take too much memory. */
Wire__Reply *replies_unpack(const uint8_t *bytes, size_t size);

/* Decodes the last reply's payload, which must have exactly `size` bytes. Copiers are optional. */
MUST_CHECK bool replies_read_payload(struct replies *replies, struct copiers *copiers,
				     Wire__Encoding encoding, void *into, size_t size,
				     GError **error);

/* Between requests: takes one frame if one has begun. False if not, or with the error set. */
MUST_CHECK bool replies_poll(struct replies *replies, GError **error);

/* For a stream that breaks the protocol. Returns false. */
G_GNUC_PRINTF(2, 3) bool replies_damaged(GError **error, const char *format, ...);

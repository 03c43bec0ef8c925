/*
 * Cleanup at the end of a scope, for `struct NAME` with a `NAME_destroy`:
 *
 *	OWNED(census) census = census_take(...);
 *
 * g_steal_pointer() hands such a value on.
 */
#pragma once

#define DEFINE_CLEANUP(name)                                                                       \
	static inline void name##_cleanup(struct name **owned)                                     \
	{                                                                                          \
		if (*owned)                                                                        \
			name##_destroy(*owned);                                                    \
	}

#define OWNED(name) __attribute__((cleanup(name##_cleanup), unused)) struct name *

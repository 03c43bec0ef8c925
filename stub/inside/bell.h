/*
 * How the program's threads wake the stub's. They share no descriptors, so it is done with a signal
 * that is sent to that thread alone and stays blocked there. It is the one that glibc keeps for
 * pthread_cancel(), which a program can neither use nor send to the whole process.
 */
#pragma once

/* In the stub's thread: returns a descriptor that is readable after a ring, or -1. */
int bell_open(void);
void bell_silence(int bell);
void bell_close(int bell);

/* Safe in a signal handler. */
void bell_ring(void);

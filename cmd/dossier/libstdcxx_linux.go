package main

// GCC 12 gave std::condition_variable::wait, which DuckDB calls, a new version in libstdc++. Red Hat 9 has GCC 11's library,
// so for that one symbol a program built on Debian 12 would not start there. This binds the calls to the old version,
// which every later library keeps, and which differs only when a thread is cancelled.

/*
#cgo LDFLAGS: -lstdc++

void old_wait(void *variable, void *lock);
__asm__(".symver old_wait, _ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE@GLIBCXX_3.4.11");

__attribute__((visibility("hidden"))) void _ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE(void *variable, void *lock) {
	old_wait(variable, lock);
}
*/
import "C"

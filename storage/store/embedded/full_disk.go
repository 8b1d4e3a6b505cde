package embedded

import (
	"errors"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

const (
	// Pebble repeats a failed flush or compaction at once, so on a full disk it would take a core and flood the log.
	fullDiskPause = 250 * time.Millisecond
	// An Open that has met a full disk gets this long to end, since only a flush holds it up, and a compaction does not.
	fullDiskPatience = time.Second
)

// IsDiskFull reports whether a write failed for lack of space or of quota.
func IsDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// openUnlessFull is pebble.Open, which on a full disk would try without end to flush the log that it has replayed.
func openUnlessFull(folder string, options *pebble.Options) (*pebble.DB, error) {
	full, log := make(chan error, 1), options.Logger
	if options.EventListener == nil {
		options.EventListener = &pebble.EventListener{}
	}
	options.EventListener.BackgroundError = func(err error) {
		log.Errorf("background error: %s", err)
		if IsDiskFull(err) {
			select {
			case full <- err:
			default:
			}
			time.Sleep(fullDiskPause)
		}
	}

	var db *pebble.DB
	opened := make(chan error, 1)
	go func() {
		var err error
		db, err = pebble.Open(folder, options)
		opened <- err
	}()
	var cause error
	select {
	case err := <-opened:
		return db, err
	case cause = <-full:
	}
	select {
	case err := <-opened:
		return db, err
	case <-time.After(fullDiskPatience):
	}
	// Open cannot be cancelled. If the process lives until there is room, the store is closed then.
	go func() {
		if <-opened == nil {
			_ = db.Close()
		}
	}()
	return nil, cause
}

package health

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	probeEvery = 2 * time.Second
	// NoticesLabelWithin is how soon a node that reaches the lake stops, once a later epoch has labelled it.
	NoticesLabelWithin = 2*probeEvery + time.Second
	reprobeAfter       = 200 * time.Millisecond
	// A check that has not ended after slowProbe counts as failing until it does.
	slowProbe    = 10 * time.Second
	probeTimeout = time.Minute
)

var errUnchecked = errors.New("not reached yet")

// probe repeats a check in the background, so that asking how things stand never hangs.
type probe struct {
	mu      sync.Mutex
	checked bool
	failure error
}

func (p *probe) err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.checked {
		return errUnchecked
	}
	return p.failure
}

// watch repeats a check until the context ends, and logs when its outcome changes. It returns early only with a *WrongStorageError.
func (m *Monitor) watch(ctx context.Context, name string, p *probe, check func(context.Context) error) error {
	note := func(err error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if err != nil && p.failure == nil {
			m.Log.Warn("the "+name+" is unavailable; waiting for it", "error", err)
		} else if err == nil && p.failure != nil {
			m.Log.Info("the " + name + " is available again")
		}
		p.checked, p.failure = true, err
		m.signal()
	}
	for {
		probeCtx, cancel := context.WithTimeout(ctx, probeTimeout)
		done := make(chan error, 1)
		go func() { done <- check(probeCtx) }()
		var err error
		select {
		case err = <-done:
		case <-time.After(slowProbe):
			if before := p.err(); before == nil || errors.Is(before, errUnchecked) {
				note(fmt.Errorf("it has not answered for %s; run `dossier doctor`", slowProbe))
			}
			err = <-done
		}
		cancel()
		if ctx.Err() != nil {
			return nil
		} else if errors.As(err, new(*WrongStorageError)) {
			return err
		}
		pause := probeEvery
		note(err)
		if err != nil {
			pause = reprobeAfter
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
	}
}

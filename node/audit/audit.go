// Package audit gathers what a node's callers read of PII and change, and adds it to the log in the lake.
//
// Entries wait in memory, and are written every few seconds, so a crash loses those that were waiting.
// After a failed write they wait again. None is dropped for lack of room: instead HasRoom fails, and the node shows no more PII.
package audit

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"slices"
	"sync"
	"time"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/storage/table"
)

const (
	writeEvery = 5 * time.Second
	// While the lake is down, this many entries wait in memory. Then PII is refused.
	mostWaiting = 250_000
	detailBytes = 8 << 10
	lastWrite   = 3 * time.Second
)

// Entry is one thing that somebody did. Repeats between two writes are counted in one row.
type Entry struct {
	Who, Token             string
	Role                   model.Role
	Address                netip.Addr
	Action, Object, Detail string
}

type tally struct {
	first time.Time
	times int64
}

// Log is a node's part of the audit log. It is safe for concurrent use.
type Log struct {
	// Append calls write, and returns nil once its files are in the log. After an error they are not, unless the context has ended.
	Append func(ctx context.Context, write func(*table.Workspace) []catalog.File) error
	Logger *slog.Logger
	// Hurry asks Run to write at once. It must have a buffer of one.
	Hurry chan struct{}

	mu      sync.Mutex
	waiting map[Entry]tally
	// written closes once all that waits now is in the log.
	written chan struct{}
}

// Note adds an entry.
func (l *Log) Note(e Entry) {
	e.Detail = e.Detail[:min(len(e.Detail), detailBytes)]
	l.add(e, tally{time.Now(), 1})
}

func (l *Log) add(e Entry, more tally) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting == nil {
		l.waiting, l.written = map[Entry]tally{}, make(chan struct{})
	}
	before, found := l.waiting[e]
	if found && before.first.Before(more.first) {
		more.first = before.first
	}
	l.waiting[e] = tally{more.first, before.times + more.times}
	if len(l.waiting) == mostWaiting/4 {
		l.hurry()
	}
}

func (l *Log) hurry() {
	select {
	case l.Hurry <- struct{}{}:
	default:
	}
}

var errFull = errors.New("the audit log cannot be written, so no more PII is shown; see `dossier status`")

// HasRoom returns an error while so many entries wait that no more PII may be read.
func (l *Log) HasRoom() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.waiting) >= mostWaiting {
		return errFull
	}
	return nil
}

// Flush returns once one try has been made to write what waits.
func (l *Log) Flush(ctx context.Context) {
	l.mu.Lock()
	written := l.written
	l.mu.Unlock()
	l.hurry()
	if written != nil {
		select {
		case <-written:
		case <-ctx.Done():
		}
	}
}

// Run writes until the context ends, and a last time then.
func (l *Log) Run(ctx context.Context) {
	writing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	context.AfterFunc(ctx, func() { time.AfterFunc(lastWrite, cancel) })
	for last := false; !last; {
		select {
		case <-ctx.Done():
			last = true
		case <-l.Hurry:
		case <-time.After(writeEvery):
		}
		if err := l.write(writing); err != nil && last {
			l.Logger.Error("the last entries of the audit log are lost", "error", err)
		}
	}
}

func (l *Log) write(ctx context.Context) error {
	l.mu.Lock()
	entries, written := l.waiting, l.written
	l.waiting = nil
	l.mu.Unlock()
	if entries == nil {
		return nil
	}
	defer close(written)
	err := l.Append(ctx, func(w *table.Workspace) []catalog.File { return writeRows(w, entries) })
	if err != nil {
		for e, t := range entries {
			l.add(e, t)
		}
	}
	return err
}

func writeRows(w *table.Workspace, entries map[Entry]tally) []catalog.File {
	out := w.NewWriter(table.UploadLayout(model.Audit))
	var row []byte
	type tallied struct {
		Entry
		tally
	}
	inOrder := make([]*tallied, 0, len(entries))
	for e, t := range entries {
		inOrder = append(inOrder, &tallied{e, t})
	}
	slices.SortFunc(inOrder, func(a, b *tallied) int { return a.first.Compare(b.first) })
	for _, e := range inOrder {
		row = tuple.AppendInt(row[:0], e.first.UnixMicro())
		for _, text := range []string{e.Who, e.Token, string(e.Role), e.Address.String(), e.Action, e.Object, e.Detail} {
			row = tuple.AppendText(row, bytes.ToValidUTF8([]byte(text), nil))
		}
		row = tuple.AppendInt(row, e.times)
		for range table.Extra {
			row = tuple.AppendInt(row, 0)
		}
		out.Add(tuple.Null, tuple.AppendNull(tuple.AppendNull(tuple.AppendNull(row))))
	}
	return out.Close()
}

// Package audit gathers what a node's callers read of PII and change, and adds it to the log in the lake.
//
// Entries wait in memory and in a spool on the node's disk, and go to the lake every few seconds. After a failed write they wait again.
// Two spools take turns: one gets new entries while those of the other are written, and is cleared after that.
//
// Invariants:
//   - An entry is in a spool before Note returns nil, and stays in one until the lake has it. So a killed node loses none.
//     One that is killed just after a write has those entries written again.
//   - None is dropped for lack of room: instead HasRoom fails, and the node shows no more PII.
package audit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/storage/table"
)

const (
	writeEvery = 5 * time.Second
	// No answer waits for a sync, which would take many times as long as a lookup.
	syncEvery = 100 * time.Millisecond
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

	// hurried asks Run to write at once, and unsynced to sync.
	hurried, unsynced chan struct{}
	spools            [2]*spool

	mu      sync.Mutex
	waiting map[Entry]tally
	// active is the spool that gets new entries. spoolErr is set if it lacks one that waits.
	active   int
	spoolErr error
	// written closes once all that waits now is in the log.
	written chan struct{}
	// failures counts the writes that have failed.
	failures atomic.Int64
}

// Open takes up the entries that the node had not written when it last ended. Run closes the files.
func (l *Log) Open(folder string) error {
	l.hurried, l.unsynced = make(chan struct{}, 1), make(chan struct{}, 1)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	// The first spool is the active one, and gets the second's entries too.
	for i, found := range []func(Entry, tally){l.remember, func(e Entry, t tally) { _ = l.add(e, t) }} {
		s, damaged, err := openSpool(filepath.Join(folder, fmt.Sprint("spool-", i)), found)
		if err != nil {
			return fmt.Errorf("the audit log's latest entries cannot be read: %w", err)
		} else if damaged {
			l.Logger.Warn("an entry of the audit log is lost, since it was damaged or only partly written", "file", s.file.Name())
		}
		l.spools[i] = s
	}
	l.release(l.spools[1], false)
	names, err := os.Open(folder)
	if err != nil {
		return err
	}
	return errors.Join(names.Sync(), names.Close())
}

// Note adds an entry. After an error it waits in memory alone, and what it records must not be shown.
func (l *Log) Note(e Entry) error {
	e.Detail = e.Detail[:min(len(e.Detail), detailBytes)]
	for _, text := range []*string{&e.Who, &e.Token, &e.Object, &e.Detail} {
		*text = strings.ToValidUTF8(*text, "")
	}
	return l.add(e, tally{time.Now(), 1})
}

func (l *Log) add(e Entry, more tally) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.remember(e, more)
	signal(l.unsynced)
	if err := l.spools[l.active].add(e, more); err != nil {
		l.spoolErr = fmt.Errorf("the audit log cannot be written to this node's disk, so no more PII is shown (%w); make room there", err)
		return l.spoolErr
	}
	return nil
}

// remember needs the lock.
func (l *Log) remember(e Entry, more tally) {
	if l.waiting == nil {
		l.waiting, l.written = map[Entry]tally{}, make(chan struct{})
	}
	before, found := l.waiting[e]
	if found && before.first.Before(more.first) {
		more.first = before.first
	}
	l.waiting[e] = tally{more.first, before.times + more.times}
	if len(l.waiting) == mostWaiting/4 {
		signal(l.hurried)
	}
}

func signal(to chan struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

var errFull = errors.New("the audit log cannot be written, so no more PII is shown; see `dossier status`")

// HasRoom returns an error while no more PII may be read, since so many entries wait or the spool has failed.
func (l *Log) HasRoom() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.waiting) >= mostWaiting {
		return errFull
	}
	return l.spoolErr
}

// Flush returns once one try has been made to write what waits.
func (l *Log) Flush(ctx context.Context) {
	l.mu.Lock()
	written := l.written
	l.mu.Unlock()
	signal(l.hurried)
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
	var syncing sync.WaitGroup
	syncing.Go(func() { l.keepSynced(ctx) })
	for last := false; !last; {
		select {
		case <-ctx.Done():
			last = true
		case <-l.hurried:
		case <-time.After(writeEvery):
		}
		if err := l.write(writing); err != nil && last {
			l.Logger.Warn("the last entries of the audit log wait on this node's disk for its next start", "error", err)
		}
	}
	syncing.Wait()
	for _, s := range l.spools {
		_ = errors.Join(s.file.Sync(), s.file.Close()) // a failed write of the lake's has been logged
	}
}

// keepSynced bounds what a power cut can lose.
func (l *Log) keepSynced(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.unsynced:
		}
		if err := errors.Join(l.spools[0].file.Sync(), l.spools[1].file.Sync()); err != nil {
			l.Logger.Warn("the audit log's latest entries could not be synced", "error", err)
		}
		time.Sleep(syncEvery)
	}
}

func (l *Log) write(ctx context.Context) error {
	l.mu.Lock()
	entries, written, full := l.waiting, l.written, l.spools[l.active]
	if entries == nil {
		defer l.mu.Unlock()
		return errors.Join(l.spools[0].clear(), l.spools[1].clear()) // a full disk may have left entries there that are written by now
	}
	l.waiting, l.active, l.spoolErr = nil, 1-l.active, nil
	l.mu.Unlock()
	defer close(written)
	err := l.Append(ctx, func(w *table.Workspace) []catalog.File { return writeRows(w, entries) })
	if err != nil {
		for e, t := range entries {
			_ = l.add(e, t) // HasRoom has the error
		}
		l.failures.Add(1)
	}
	l.release(full, err == nil)
	return err
}

// release clears a spool whose entries are in the lake, or safe in the active spool.
func (l *Log) release(s *spool, inLake bool) {
	l.mu.Lock()
	active, isWhole := l.spools[l.active], l.spoolErr == nil
	l.mu.Unlock()
	if inLake || (isWhole && active.file.Sync() == nil) {
		if err := s.clear(); err != nil {
			l.Logger.Warn("a spool of the audit log could not be cleared, so a restart would record its entries twice", "error", err)
		}
	}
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
		row = appendEntry(row[:0], e.Entry, e.tally)
		for range table.Extra {
			row = tuple.AppendInt(row, 0)
		}
		out.Add(tuple.Null, tuple.AppendNull(tuple.AppendNull(tuple.AppendNull(row))))
	}
	return out.Close()
}

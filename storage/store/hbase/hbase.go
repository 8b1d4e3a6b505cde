// Package hbase is the store in HBase, which all nodes of a cluster share. It needs no JVM, and has only simple authentication.
//
// Invariants:
//   - A version's stamp is its cells' timestamp, and tables retain all versions, so the order of writes does not matter.
//   - A large body's pieces are written before the head that makes them visible.
//   - A missing table reads as an empty collection without a label, by which store.Checked knows that it was dropped.
package hbase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/tsuna/gohbase"
	"github.com/tsuna/gohbase/hrpc"
	"golang.org/x/sync/errgroup"

	"dossier/storage/store"
)

// A document's row has d:meta and d:json. A body too large for one cell goes
// in pieces to p:0, p:1 and so on, before the head that makes it visible.
const (
	headFamily  = "d"
	pieceFamily = "p"
	metaColumn  = "meta"
	bodyColumn  = "json"
	pieceBytes  = 8 << 20 // HBase refuses cells over 10 MB
)

// gohbase retries until its context ends, so every call has a deadline.
const (
	readTimeout   = 10 * time.Second
	writeTimeout  = time.Minute
	putsInFlight  = 200     // two of gohbase's batches
	fewestBatched = 16      // fewer do not wait for a batch to fill
	batchedBytes  = 1 << 20 // gohbase batches by count, so large puts would overrun HBase's request size
)

// Store is the store in HBase: a table PREFIX.NAME for each collection, with stamps as cell timestamps.
type Store struct {
	quorum, prefix, znode string
	// Reads have their own connection, so that they do not queue behind a rebuild's writes.
	reads, writes gohbase.Client
	admin         gohbase.AdminClient
	prepared      sync.Map
}

// Open opens the store at hbase://ZOOKEEPER:PORT/PREFIX[?znode=/hbase]. It connects on first use.
func Open(location *url.URL) *Store {
	logrus.SetOutput(io.Discard) // gohbase logs row keys through the global logger
	znode := cmp.Or(location.Query().Get("znode"), "/hbase")
	root := gohbase.ZookeeperRoot(znode)
	return &Store{
		quorum: location.Host, prefix: strings.Trim(location.Path, "/"), znode: znode,
		reads:  gohbase.NewClient(location.Host, root, gohbase.FlushInterval(0)),
		writes: gohbase.NewClient(location.Host, root, gohbase.FlushInterval(4*time.Millisecond)),
		admin:  gohbase.NewAdminClient(location.Host, root),
	}
}

func (s *Store) table(collection string) []byte { return []byte(s.prefix + "." + collection) }

// failure names the store, which a bare timeout does not.
func (s *Store) failure(err error) error {
	if err == nil {
		return nil
	}
	firstLine, _, _ := strings.Cut(err.Error(), "\n") // the rest is a Java stack
	return fmt.Errorf("HBase at %s: %s", s.quorum, firstLine)
}

// Prepare implements store.Store.
func (s *Store) Prepare(ctx context.Context, collection string) error {
	if _, done := s.prepared.Load(collection); done {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	// Only making a table needs the master, and HBase serves on without one.
	probe, _ := hrpc.NewGet(ctx, s.table(collection), []byte{0}) // it fails only on an option
	if _, err := s.reads.Get(probe); !errors.Is(err, gohbase.TableNotFound) {
		if err == nil {
			s.prepared.Store(collection, true)
		}
		return s.failure(err)
	}
	err := s.createTable(ctx, collection, "SNAPPY")
	// Whether HBase can use Snappy depends on a site's libraries. Every Java has gzip, which is slower.
	if err != nil && strings.Contains(strings.ToLower(err.Error()), "snappy") {
		err = s.createTable(ctx, collection, "GZ")
	}
	if err != nil && !strings.Contains(err.Error(), "TableExistsException") {
		return s.failure(err)
	}
	s.prepared.Store(collection, true)
	return nil
}

func (s *Store) createTable(ctx context.Context, collection, compression string) error {
	family := map[string]string{"VERSIONS": "2147483647", "COMPRESSION": compression}
	return s.admin.CreateTable(hrpc.NewCreateTable(ctx, s.table(collection), map[string]map[string]string{headFamily: family, pieceFamily: family}))
}

// Put implements store.Store.
func (s *Store) Put(ctx context.Context, collection string, records []store.Record) error {
	table := s.table(collection)
	err := eachAtOnce(ctx, records, func(ctx context.Context, r store.Record) error {
		return s.put(ctx, table, r, len(records) < fewestBatched)
	})
	if err != nil {
		s.prepared.Delete(collection) // its table may have been dropped
	}
	return s.failure(err)
}

// eachAtOnce writes the records from a fixed set of goroutines, instead of starting one for each. It stops at the first error.
func eachAtOnce(ctx context.Context, records []store.Record, write func(context.Context, store.Record) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range min(putsInFlight, len(records)) {
		group.Go(func() (err error) {
			for next := taken.Add(1); next <= int64(len(records)) && err == nil; next = taken.Add(1) {
				err = write(ctx, records[next-1])
			}
			return err
		})
	}
	return group.Wait()
}

func (s *Store) put(ctx context.Context, table []byte, r store.Record, alone bool) error {
	write := func(family string, cells map[string][]byte) error {
		ctx, cancel := context.WithTimeout(ctx, writeTimeout)
		defer cancel()
		options := []func(hrpc.Call) error{hrpc.TimestampUint64(r.Stamp)}
		if alone || r.Size > batchedBytes {
			options = append(options, hrpc.SkipBatch())
		}
		put, err := hrpc.NewPut(ctx, table, []byte(r.Key), map[string]map[string][]byte{family: cells}, options...)
		if err == nil {
			_, err = s.writes.Put(put)
		}
		return err
	}
	body := r.Body
	if len(body) > pieceBytes {
		for i, piece := range slices.Collect(slices.Chunk(body, pieceBytes)) {
			if err := write(pieceFamily, map[string][]byte{strconv.Itoa(i): piece}); err != nil {
				return err
			}
		}
		body = nil
	}
	return write(headFamily, map[string][]byte{metaColumn: r.AppendMeta(nil), bodyColumn: body})
}

// Forget implements store.Store. A delete hides later writes with lower stamps too, but those are superseded anyway.
func (s *Store) Forget(ctx context.Context, collection string, oldestKept []store.Record) error {
	return s.failure(eachAtOnce(ctx, oldestKept, func(ctx context.Context, r store.Record) error {
		ctx, cancel := context.WithTimeout(ctx, writeTimeout)
		defer cancel()
		families := map[string]map[string][]byte{headFamily: nil, pieceFamily: nil}
		older, err := hrpc.NewDel(ctx, s.table(collection), []byte(r.Key), families, hrpc.TimestampUint64(r.Stamp-1))
		if err == nil {
			_, err = s.writes.Delete(older)
		}
		return err
	}))
}

func (s *Store) cells(ctx context.Context, table []byte, key string, columns map[string][]string, from, to uint64) ([]*hrpc.Cell, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	get, err := hrpc.NewGet(ctx, table, []byte(key), hrpc.Families(columns), hrpc.TimeRangeUint64(from, to+1))
	if err != nil {
		return nil, err
	}
	result, err := s.reads.Get(get)
	if errors.Is(err, gohbase.TableNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, s.failure(err)
	}
	return result.Cells, nil
}

// Get implements store.Store.
func (s *Store) Get(ctx context.Context, collection, key string, asOf uint64) (store.Record, error) {
	cells, err := s.cells(ctx, s.table(collection), key, map[string][]string{headFamily: nil}, 0, asOf)
	if err != nil || len(cells) == 0 {
		return store.Record{}, cmp.Or(err, store.ErrNotFound)
	}
	r, err := readHead(cells)
	if err != nil {
		return r, err
	}
	if err := s.addPieces(ctx, s.table(collection), &r); err != nil {
		return store.Record{}, err // without the body, which has no room
	}
	return r, nil
}

func readHead(cells []*hrpc.Cell) (store.Record, error) {
	r := store.Record{Key: string(cells[0].Row)}
	var meta []byte
	for _, cell := range cells {
		switch string(cell.Qualifier) {
		case metaColumn:
			meta, r.Stamp = cell.Value, *cell.Timestamp
		case bodyColumn:
			r.Body = cell.Value
		}
	}
	return r, r.ReadMeta(meta)
}

func (s *Store) addPieces(ctx context.Context, table []byte, r *store.Record) error {
	if err := store.Admit(ctx, r.Size); err != nil || r.Size <= pieceBytes {
		return err
	}
	r.Body = make([]byte, 0, r.Size)
	for i := 0; len(r.Body) < r.Size; i++ {
		cells, err := s.cells(ctx, table, r.Key, map[string][]string{pieceFamily: {strconv.Itoa(i)}}, r.Stamp, r.Stamp)
		if err != nil || len(cells) == 0 {
			return err // without a piece, the record is not intact
		}
		r.Body = append(r.Body, cells[0].Value...)
	}
	return nil
}

// Repair implements store.Store. HBase repairs its own files.
func (s *Store) Repair(context.Context, bool) (int, error) { return 0, nil }

// Close implements store.Store.
func (s *Store) Close() error {
	s.reads.Close()
	s.writes.Close()
	return nil
}

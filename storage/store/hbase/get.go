package hbase

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"github.com/tsuna/gohbase/pb"
	"golang.org/x/sync/errgroup"

	"dossier/storage/store"
	"dossier/storage/store/hbase/rpc"
)

// columns with no names stands for the whole family.
func columns(family string, names ...string) []*pb.Column {
	column := &pb.Column{Family: []byte(family)}
	for _, name := range names {
		column.Qualifier = append(column.Qualifier, []byte(name))
	}
	return []*pb.Column{column}
}

// Naming the columns lets a server seek past their older versions.
var wholeHead = columns(headFamily, metaColumn, bodyColumn)

func stamps(from, to uint64) *pb.TimeRange { return &pb.TimeRange{From: &from, To: new(to + 1)} }

func newGet(key string, columns []*pb.Column, from, to uint64) *pb.Get {
	return &pb.Get{Row: []byte(key), Column: columns, TimeRange: stamps(from, to)}
}

func (s *Store) cells(ctx context.Context, collection string, get *pb.Get) ([]rpc.Cell, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	cells, err := s.client.Get(ctx, s.table(collection), get)
	if errors.Is(err, rpc.ErrNoTable) {
		return nil, nil
	}
	return cells, s.failure(err)
}

// Get implements store.Store.
func (s *Store) Get(ctx context.Context, collection, key string, asOf uint64) (store.Record, error) {
	cells, err := s.cells(ctx, collection, newGet(key, wholeHead, 0, asOf))
	if err != nil || len(cells) == 0 {
		return store.Record{}, cmp.Or(err, store.ErrNotFound)
	}
	return s.readRecord(ctx, collection, cells)
}

// A server reads the rows of a batch one after another, and their bodies come in one reply. So batches are short, and several run at once.
const (
	batchKeys     = 64
	batchesAtOnce = 4
)

// GetEach implements store.BatchReader.
func (s *Store) GetEach(ctx context.Context, collection string, keys []string, asOf uint64, visit func(int, store.Record)) error {
	batches, ctx := errgroup.WithContext(ctx)
	batches.SetLimit(batchesAtOnce)
	for first := 0; first < len(keys); first += batchKeys {
		batches.Go(func() error {
			return s.getBatch(ctx, collection, keys[first:min(first+batchKeys, len(keys))], asOf, func(i int, r store.Record) { visit(first+i, r) })
		})
	}
	return batches.Wait()
}

func (s *Store) getBatch(ctx context.Context, collection string, keys []string, asOf uint64, visit func(int, store.Record)) error {
	gets := make([]*pb.Action, len(keys))
	for i, key := range keys {
		gets[i] = &pb.Action{Get: newGet(key, wholeHead, 0, asOf)}
	}
	rows, err := s.client.Batch(ctx, s.table(collection), gets)
	if err != nil && !errors.Is(err, rpc.ErrNoTable) {
		return s.failure(err)
	}
	for i, cells := range rows {
		r := store.Record{Key: keys[i], State: store.Removed}
		if len(cells) > 0 {
			if r, err = s.readRecord(ctx, collection, cells); err != nil {
				return err
			}
		}
		visit(i, r)
	}
	return nil
}

func (s *Store) readRecord(ctx context.Context, collection string, head []rpc.Cell) (store.Record, error) {
	r, err := readHead(head)
	if err != nil {
		return r, err
	}
	if err := s.addPieces(ctx, collection, &r); err != nil {
		return store.Record{}, err // without the body, which has no room
	}
	return r, nil
}

func readHead(cells []rpc.Cell) (store.Record, error) {
	r := store.Record{Key: string(cells[0].Row)}
	var meta []byte
	for _, cell := range cells {
		switch string(cell.Qualifier) {
		case metaColumn:
			meta, r.Stamp = cell.Value, cell.Timestamp
		case bodyColumn:
			r.Body = cell.Value
		}
	}
	return r, r.ReadMeta(meta)
}

func (s *Store) addPieces(ctx context.Context, collection string, r *store.Record) error {
	if err := store.Admit(ctx, r.Size); err != nil || r.Size <= pieceBytes {
		return err
	}
	r.Body = make([]byte, 0, r.Size)
	for i := 0; len(r.Body) < r.Size; i++ {
		cells, err := s.cells(ctx, collection, newGet(r.Key, columns(pieceFamily, strconv.Itoa(i)), r.Stamp, r.Stamp))
		if err != nil || len(cells) == 0 {
			return err // without a piece, the record is not intact
		}
		r.Body = append(r.Body, cells[0].Value...)
	}
	return nil
}

package hbase

import (
	"context"
	"slices"
	"strconv"

	"github.com/tsuna/gohbase/pb"

	"dossier/storage/store"
)

type qualifierValue = pb.MutationProto_ColumnValue_QualifierValue

func cell(column string, value []byte) *qualifierValue {
	if value == nil {
		value = []byte{} // HBase refuses a cell without the field
	}
	return &qualifierValue{Qualifier: []byte(column), Value: value}
}

func newPut(key string, stamp *uint64, family string, cells ...*qualifierValue) *pb.Action {
	return &pb.Action{Mutation: &pb.MutationProto{
		Row: []byte(key), MutateType: pb.MutationProto_PUT.Enum(), Timestamp: stamp,
		ColumnValue: []*pb.MutationProto_ColumnValue{{Family: []byte(family), QualifierValue: cells}},
	}}
}

func (s *Store) mutate(ctx context.Context, collection string, actions []*pb.Action) error {
	_, err := s.client.Batch(ctx, s.table(collection), actions)
	if err != nil {
		s.prepared.Delete(collection) // its table may have been dropped
	}
	return s.failure(err)
}

// Put implements store.Store.
func (s *Store) Put(ctx context.Context, collection string, records []store.Record) error {
	var pieces, heads []*pb.Action
	for _, r := range records {
		body, stamp := r.Body, new(r.Stamp)
		if len(body) > pieceBytes {
			for i, piece := range slices.Collect(slices.Chunk(body, pieceBytes)) {
				pieces = append(pieces, newPut(r.Key, stamp, pieceFamily, cell(strconv.Itoa(i), piece)))
			}
			body = nil
		}
		// A shorter body would leave the last pieces of the one that it is written over.
		for i := piecesOf(len(r.Body)); i < piecesOf(r.Replaces); i++ {
			pieces = append(pieces, newPut(r.Key, stamp, pieceFamily, cell(strconv.Itoa(i), nil)))
		}
		heads = append(heads, newPut(r.Key, stamp, headFamily, cell(metaColumn, r.AppendMeta(nil)), cell(bodyColumn, body)))
	}
	if err := s.mutate(ctx, collection, pieces); err != nil {
		return err
	}
	return s.mutate(ctx, collection, heads)
}

func piecesOf(size int) int {
	if size <= pieceBytes {
		return 0
	}
	return (size + pieceBytes - 1) / pieceBytes
}

// Forget implements store.Store. A delete hides later writes with lower stamps too, but those are superseded anyway.
func (s *Store) Forget(ctx context.Context, collection string, oldestKept []store.Record) error {
	var deletes []*pb.Action
	for _, r := range oldestKept {
		older := []*qualifierValue{{Timestamp: new(r.Stamp - 1), DeleteType: pb.MutationProto_DELETE_FAMILY.Enum()}}
		deletes = append(deletes, &pb.Action{Mutation: &pb.MutationProto{
			Row: []byte(r.Key), MutateType: pb.MutationProto_DELETE.Enum(), Timestamp: new(r.Stamp - 1),
			ColumnValue: []*pb.MutationProto_ColumnValue{
				{Family: []byte(headFamily), QualifierValue: older}, {Family: []byte(pieceFamily), QualifierValue: older},
			},
		}})
	}
	return s.mutate(ctx, collection, deletes)
}

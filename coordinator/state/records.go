package state

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"iter"
	"reflect"

	iradix "github.com/hashicorp/go-immutable-radix/v2"

	"dossier/catalog"
)

// Key is what records are found by. Strings sort by their bytes, and numbers from 0 up by value. Negative numbers come before those, from -1 down.
type Key interface{ uint64 | int | string }

// encodeKey spells a number in 16 hex digits. Each lookup of a document needs several, so fmt is left for the rare negative one.
func encodeKey[K Key](key K) []byte {
	var number uint64
	switch key := any(key).(type) {
	case string:
		return []byte(key)
	case uint64:
		number = key
	case int:
		if key < 0 {
			return fmt.Appendf(nil, "%016x", key)
		}
		number = uint64(key)
	}
	return hex.AppendEncode(make([]byte, 0, 16), binary.BigEndian.AppendUint64(make([]byte, 0, 8), number))
}

// Records is an ordered collection of one kind of record.
//
// Records from Get and All are shared with every other reader and must not be
// changed. Put, Edit and Delete belong to drafts only.
type Records[K Key, T any] struct {
	tree *iradix.Tree[*T]
	// written is what a draft has changed; nil stands for deleted.
	written map[string]*T
}

// Len is the number of records.
func (r *Records[K, T]) Len() int { return r.tree.Len() }

// Get returns the record, or nil.
func (r *Records[K, T]) Get(key K) *T {
	record, _ := r.tree.Get(encodeKey(key))
	return record
}

// All yields the records in key order, as they were when it was called.
func (r *Records[K, T]) All() iter.Seq[*T] { return r.WithPrefix("") }

// Any reports whether a record meets the condition.
func (r *Records[K, T]) Any(meets func(*T) bool) bool {
	for record := range r.All() {
		if meets(record) {
			return true
		}
	}
	return false
}

// WithPrefix is All for the string keys that start with the prefix.
func (r *Records[K, T]) WithPrefix(prefix string) iter.Seq[*T] {
	root := r.tree.Root()
	return func(yield func(*T) bool) {
		root.WalkPrefix([]byte(prefix), func(_ []byte, record *T) bool { return !yield(record) })
	}
}

// Keyed is All for string keys, with the keys.
func (r *Records[K, T]) Keyed() iter.Seq2[string, *T] {
	root := r.tree.Root()
	return func(yield func(string, *T) bool) {
		root.Walk(func(key []byte, record *T) bool { return !yield(string(key), record) })
	}
}

// Before yields the records with keys below the limit, highest first.
func (r *Records[K, T]) Before(limit K) iter.Seq[*T] {
	root, bound := r.tree.Root(), encodeKey(limit)
	return func(yield func(*T) bool) {
		records := root.ReverseIterator()
		records.SeekReverseLowerBound(bound)
		for key, record, ok := records.Previous(); ok; key, record, ok = records.Previous() {
			if string(key) != string(bound) && !yield(record) {
				return
			}
		}
	}
}

// Written yields the records that a draft has put or edited.
func (r *Records[K, T]) Written() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for _, record := range r.written {
			if record != nil && !yield(record) {
				return
			}
		}
	}
}

// Put adds or replaces a record. The draft may go on changing it.
func (r *Records[K, T]) Put(key K, record *T) {
	r.written[string(encodeKey(key))] = record
	r.set(encodeKey(key), record)
}

// Delete removes a record.
func (r *Records[K, T]) Delete(key K) { r.Put(key, nil) }

// Edit returns the draft's own copy of a record, to change in place. It is nil if there is no such record.
func (r *Records[K, T]) Edit(key K) *T {
	if own, found := r.written[string(encodeKey(key))]; found {
		return own
	}
	shared := r.Get(key)
	if shared == nil {
		return nil
	}
	own := new(T)
	if err := json.Unmarshal(mustMarshal(shared), own); err != nil {
		panic(err) // it was read from JSON before
	}
	r.Put(key, own)
	return own
}

func mustMarshal(record any) json.RawMessage {
	text, err := json.Marshal(record)
	if err != nil {
		panic(err) // records are plain data
	}
	return text
}

func (r *Records[K, T]) set(key []byte, record *T) {
	if record == nil {
		r.tree, _, _ = r.tree.Delete(key)
	} else {
		r.tree, _, _ = r.tree.Insert(key, record)
	}
}

// collection is Records of any kind.
type collection interface {
	clear()
	draft()
	changes() map[string]json.RawMessage
	since(base collection) map[string]json.RawMessage
	apply(map[string]json.RawMessage) error
	each(func(any))
	restrict(as reflect.StructField, version int) error
}

func (r *Records[K, T]) clear() { r.tree = iradix.New[*T]() }

func (r *Records[K, T]) draft() { r.written = map[string]*T{} }

func (r *Records[K, T]) changes() map[string]json.RawMessage {
	changes := map[string]json.RawMessage{}
	for key, record := range r.written {
		changes[key] = mustMarshal(record)
	}
	return changes
}

// since walks both trees in key order. It compares records by address, which is enough because a record never changes in place.
func (r *Records[K, T]) since(base collection) map[string]json.RawMessage {
	changes, old := map[string]json.RawMessage{}, base.(*Records[K, T]).tree
	if old == r.tree {
		return changes
	}
	before, after := old.Root().Iterator(), r.tree.Root().Iterator()
	oldKey, was, inOld := before.Next()
	key, is, inNew := after.Next()
	for inOld || inNew {
		order := bytes.Compare(oldKey, key)
		if !inNew || (inOld && order < 0) {
			changes[string(oldKey)] = mustMarshal(nil)
			oldKey, was, inOld = before.Next()
			continue
		}
		inBoth := inOld && order == 0
		if !inBoth || was != is {
			changes[string(key)] = mustMarshal(is)
		}
		key, is, inNew = after.Next()
		if inBoth {
			oldKey, was, inOld = before.Next()
		}
	}
	return changes
}

func (r *Records[K, T]) apply(changes map[string]json.RawMessage) error {
	for key, text := range changes {
		var record *T
		if err := json.Unmarshal(text, &record); err != nil {
			return fmt.Errorf("record %s: %w", key, err)
		}
		r.set([]byte(key), record)
	}
	return nil
}

func (r *Records[K, T]) each(visit func(any)) {
	for record := range r.All() {
		visit(record)
	}
}

func (r *Records[K, T]) restrict(as reflect.StructField, version int) (err error) {
	if since, _ := catalog.Since(as); since > version && len(r.written) > 0 {
		return fmt.Errorf("the state has no %s before version %d", as.Name, since)
	}
	for record := range r.Written() {
		err = cmp.Or(err, catalog.Restrict(record, version))
	}
	return err
}

package store

import (
	"context"
	"errors"
)

// One key in this many stands for the others when a copy is split ahead.
const keysPerSample = 64

// Copy writes every version of a collection's records to another store, and then its label. It may be repeated. It counts the versions.
func Copy(ctx context.Context, from, to Store, collection string, regionBytes int64) (versions int64, err error) {
	label, err := from.Label(ctx, collection)
	if err != nil {
		return 0, err
	}
	var sample []string
	var keys, bytes int64
	err = eachRecord(ctx, from, collection, Scan{AsOf: Latest, NoBodies: true}, func(r Record) error {
		if keys%keysPerSample == 0 {
			sample = append(sample, r.Key)
		}
		keys, bytes = keys+1, bytes+int64(r.Size)
		return nil
	})
	if err != nil || (keys == 0 && label == 0) {
		return 0, err
	}
	if err := to.Prepare(ctx, collection); err != nil {
		return 0, err
	}
	_ = to.Split(ctx, collection, SplitKeys(sample, bytes, regionBytes)) // an unsplit table is only slower to fill
	versions, err = copyVersions(ctx, from, to, collection)
	if err == nil && label != 0 {
		err = to.SetLabel(ctx, collection, label)
	}
	return versions, err
}

func eachRecord(ctx context.Context, s Store, collection string, scan Scan, visit func(Record) error) error {
	for {
		page, err := s.Scan(ctx, collection, scan)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, record := range page {
			scan.After = record.Key
			if err := visit(record); err != nil {
				return err
			}
		}
	}
}

func copyVersions(ctx context.Context, from, to Store, collection string) (versions int64, _ error) {
	var batch []Record
	bytes := 0
	flush := func() (err error) {
		if len(batch) > 0 {
			err = to.Put(ctx, collection, batch)
		}
		versions, batch, bytes = versions+int64(len(batch)), nil, 0
		return err
	}
	err := eachRecord(ctx, from, collection, Scan{AsOf: Latest}, func(record Record) (err error) {
		for err == nil {
			batch, bytes = append(batch, record), bytes+len(record.Body)
			if len(batch) == pageRecords || bytes >= PageBytes {
				err = flush()
			}
			if err == nil {
				record, err = from.Get(ctx, collection, record.Key, record.Stamp-1)
			}
		}
		if errors.Is(err, ErrNotFound) {
			return nil
		}
		return err
	})
	if err == nil {
		err = flush()
	}
	return versions, err
}

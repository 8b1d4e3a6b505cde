package sink

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/parquet-go/parquet-go"

	"dossier/catalog"
	"dossier/egress"
	"dossier/model/tuple"
)

// A bucket is a log that others read, so a purge keeps its files' names and all other rows:
//
//  1. It reads the keys and times in every file, of earlier copies too.
//  2. It writes each file again that has a chosen key. That key's latest row in today's copy stays, since it was built without the people.

// stamped is what step 1 reads of a row.
type stamped struct {
	Key       string `parquet:"key,optional"`
	ChangedAt int64  `parquet:"changed_at,optional,timestamp(microsecond)"`
}

func (s stamped) key() string { return string(tuple.AppendText(nil, []byte(s.Key))) }

// changeRow has all of egress.ChangeColumns.
type changeRow struct {
	stamped
	Document *string `parquet:"document,optional"`
	Error    *string `parquet:"error,optional"`
}

type bucketPurge struct {
	*egress.Replication
	client *minio.Client
	// latest has the time of each chosen key's latest row.
	latest map[string]int64
}

// purgeBucket is called when the replica has caught up.
func purgeBucket(ctx context.Context, r *egress.Replication, client *minio.Client) error {
	b := &bucketPurge{r, client, map[string]int64{}}
	names, err := b.find(ctx)
	for i := 0; err == nil && i < len(names); i++ {
		err = b.rewrite(ctx, names[i])
	}
	if err != nil {
		return fmt.Errorf("purge bucket %s, which needs the rights to list and read it too: %w", r.Replica.Bucket, err)
	}
	return r.Report(ctx, nil, catalog.Progress{Interim: true, Purged: r.Erasure.IDs})
}

// find is step 1. It gives the names of the files that have a chosen key.
func (b *bucketPurge) find(ctx context.Context) (names []string, _ error) {
	listing := minio.ListObjectsOptions{Prefix: path.Join(b.Replica.Prefix, b.Document.Name, "copy="), Recursive: true}
	for object := range b.client.ListObjectsIter(ctx, b.Replica.Bucket, listing) {
		if object.Err != nil {
			return nil, object.Err
		} else if !strings.HasSuffix(object.Key, ".parquet") {
			continue
		}
		// A replica with `when` is not sent every change, so its latest row may be from before the erasure.
		isTodays, hasKey := path.Dir(object.Key) == folderOfCopy(b.Replication) && b.Replica.When == nil, false
		if err := readObject(ctx, b, object.Key, func(row stamped) {
			_, isChosen := b.Erasure.Keys[row.key()]
			hasKey = hasKey || isChosen
			if isChosen && isTodays {
				b.latest[row.Key] = max(b.latest[row.Key], row.ChangedAt)
			}
		}); err != nil {
			return nil, err
		}
		if hasKey {
			names = append(names, object.Key)
		}
	}
	return names, nil
}

func (b *bucketPurge) rewrite(ctx context.Context, name string) error {
	work := b.Files.NewWorkspace(ctx, 0)
	defer work.Close()
	file, err := egress.NewFile(work, egress.ChangeColumns)
	if err != nil {
		return err
	}
	var changed bool
	err = readObject(ctx, b, name, func(row changeRow) {
		document := optional(row.Document)
		goes, isChosen := b.Erasure.Keys[row.key()]
		if isChosen && (row.ChangedAt != b.latest[row.Key] || path.Dir(name) != folderOfCopy(b.Replication)) {
			erased := b.Erasure.Erase(egress.DocumentID, document)
			changed, document = changed || !bytes.Equal(erased, document), erased
		}
		// A key that has passed to someone else keeps its latest row.
		if goes && (row.Document == nil || row.ChangedAt != b.latest[row.Key]) {
			changed = true
			return
		}
		file.Add(slices.Concat(tuple.AppendInt([]byte(row.key()), row.ChangedAt), document, optional(row.Error)))
	})
	content, finishErr := file.Finish()
	if err := errors.Join(err, finishErr); err != nil || !changed {
		return err
	}
	return put(ctx, b.Replication, b.client, name, content)
}

func optional(text *string) tuple.Field {
	if text == nil {
		return tuple.Null
	}
	return tuple.AppendText(nil, []byte(*text))
}

// readObject fetches only the columns that a Row has.
func readObject[Row any](ctx context.Context, b *bucketPurge, name string, visit func(Row)) error {
	ctx, cancel := context.WithTimeout(ctx, putTimeout)
	defer cancel()
	object, err := b.client.GetObject(ctx, b.Replica.Bucket, name, minio.GetObjectOptions{})
	if err != nil {
		return err
	}
	defer object.Close()
	info, err := object.Stat()
	if err != nil {
		return err
	}
	file, err := parquet.OpenFile(object, info.Size, parquet.ReadBufferSize(1<<20), parquet.SkipPageIndex(true))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	in := parquet.NewGenericReader[Row](file)
	defer in.Close()
	for err == nil {
		rows := make([]Row, 16) // documents may be large
		var n int
		n, err = in.Read(rows)
		for _, row := range rows[:n] {
			visit(row)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return fmt.Errorf("%s: %w", name, err)
}

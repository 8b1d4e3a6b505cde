package sink

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"dossier/catalog"
	"dossier/egress"
	"dossier/query/lookup"
)

const putTimeout = 30 * time.Minute

type bucketPosition struct {
	lookup.FeedPosition
	Files int `json:"files"`
}

// S3 writes the changes since its last run as Parquet files.
func S3(ctx context.Context, r *egress.Replication) error {
	caller, err := r.NewCaller()
	secret, secretErr := r.Read(r.Replica.Password)
	if err := errors.Join(err, secretErr); err != nil {
		return err
	}
	defer caller.Close()
	client, err := minio.New(caller.URL.Host, &minio.Options{
		Creds: credentials.NewStaticV4(r.Replica.User, secret, ""), Secure: caller.URL.Scheme == "https",
		Transport: caller.Transport, Region: r.Replica.Location, MaxRetries: 2,
	})
	if err != nil {
		return err
	}
	var at bucketPosition
	if !r.Position(&at) {
		at.FeedPosition = r.Start()
	}
	now := time.Now()
	feed, _ := r.Feed(r.Document.Name)
	for {
		before := at
		done, err := putFile(ctx, r, client, feed, &at)
		if err == nil {
			err = r.Report(ctx, at, catalog.Progress{ConnectorStatus: egress.StatusAt(at.FeedPosition, done, now), Moved: at.Files > before.Files})
		}
		if err == nil && done && r.Erasure != nil {
			return purgeBucket(ctx, r, client)
		} else if err != nil || done || at == before {
			return err
		}
	}
}

func putFile(ctx context.Context, r *egress.Replication, client *minio.Client, feed lookup.Feed, at *bucketPosition) (done bool, err error) {
	work := r.Files.NewWorkspace(ctx, 0)
	defer work.Close()
	file, err := egress.NewFile(work, egress.ChangeColumns)
	if err != nil {
		return false, err
	}
	var row []byte
	at.FeedPosition, done, err = r.Collect(ctx, feed, at.FeedPosition, 16*r.Files.Sizes.FileBytes, func(c *lookup.Changed) {
		row = egress.AppendChange(row[:0], c)
		file.Add(row)
	})
	content, finishErr := file.Finish()
	err = cmp.Or(err, finishErr)
	if err != nil || file.Rows == 0 {
		return done, err
	}
	// The name has a hash of the position where the file ends, so a late attempt cannot replace a file with one that has fewer changes.
	at.Files++
	base := fmt.Sprintf("%09d-%.4x.parquet", at.Files, sha256.Sum256(fmt.Append(nil, at.FeedPosition)))
	return done, put(ctx, r, client, path.Join(folderOfCopy(r), base), content)
}

func folderOfCopy(r *egress.Replication) string {
	return path.Join(r.Replica.Prefix, r.Document.Name, fmt.Sprint("copy=", r.State.Since))
}

func put(ctx context.Context, r *egress.Replication, client *minio.Client, name string, content *io.SectionReader) error {
	ctx, cancel := context.WithTimeout(ctx, putTimeout)
	defer cancel()
	options := minio.PutObjectOptions{ContentType: "application/vnd.apache.parquet"}
	if _, err := client.PutObject(ctx, r.Replica.Bucket, name, content, content.Size(), options); err != nil {
		return fmt.Errorf("bucket %s: %w", r.Replica.Bucket, err)
	}
	return nil
}

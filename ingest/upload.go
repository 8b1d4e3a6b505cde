// Package ingest lands uploaded files in the lake, as the parts of a delivery.
//
// The packages below it are the other steps on the way in. Files come by sftp, and rows and events from each source.
// Then unwrap opens archives, format parses plain files, and convert writes their rows as history, or to quarantine.
//
// Invariants:
//
//  1. No file of an [Upload] reaches the lake until all have arrived whole in the local spool.
//  2. A file lands byte for byte as it came, and counts only once the ledger lists its part.
package ingest

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"dossier/catalog"
	"dossier/ingest/unwrap"
	"dossier/model"
	"dossier/storage/lake"
)

const putsAtOnce = 4

// TooLargeError says that a file is past the size limit.
type TooLargeError struct {
	Name  string
	Limit int64
}

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("%s is larger than %s; split it, or raise --max-file-size", e.Name, humanize.IBytes(uint64(e.Limit)))
}

// Upload collects the files of one delivery in a local spool, so that nothing reaches the lake until all have arrived whole.
type Upload struct {
	Spool     string
	FileBytes int64
	// WholeBlocks is as in catalog.Part.
	WholeBlocks bool
	Model       *model.Model
	Sender      string

	parts []catalog.Part
	local []string
}

// Receive spools one file, for the table named or else the one that its name says. An error
// from the reader comes back as it is. After a *model.RouteError the file is kept, without a table.
func (u *Upload) Receive(table, name string, content io.Reader) error {
	file, err := os.CreateTemp(u.Spool, "upload-")
	if err != nil {
		return err
	}
	return u.add(table, name, file, content, &spooler{file: file})
}

// Adopt is Receive for a file that is in the spool already. The upload takes it over.
func (u *Upload) Adopt(table, name, local string) error {
	file, err := os.Open(local)
	if err != nil {
		return err
	}
	return u.add(table, name, file, file, io.Discard)
}

func (u *Upload) add(table, name string, file *os.File, content io.Reader, spool io.Writer) error {
	u.local = append(u.local, file.Name())
	hash := sha256.New()
	size, err := relay(io.MultiWriter(hash, spool), io.LimitReader(content, u.FileBytes+1))
	wrapped := err == nil && unwrap.IsWrapped(file, size)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	if size > u.FileBytes {
		return &TooLargeError{name, u.FileBytes}
	}
	part := catalog.Part{TableName: table, Named: table != "", Name: name, Raw: catalog.File{Bytes: size}, SHA256: hex.EncodeToString(hash.Sum(nil))}
	part.WholeBlocks = u.WholeBlocks && !wrapped // an archive that is cut off cannot be opened
	mapping, err := u.Model.Route(u.Sender, table, name)
	if err == nil {
		sender := u.Model.Sender(u.Sender)
		part.Table, part.TableName = mapping.Table.ID, mapping.Table.Name
		part.Wrapped = wrapped || mapping.Format.Preprocess != "" || (sender != nil && len(sender.PGPKeys) > 0)
	} else if wrapped && table == "" {
		part.Wrapped, err = true, nil
	}
	u.parts = append(u.parts, part)
	return err
}

// Share gives a plain file that several tables share a part for each. An archive's members get theirs when it is unwrapped.
func Share(m *model.Model, sender string, files []catalog.Part) (parts []catalog.Part) {
	for _, part := range files {
		route, err := m.Route(sender, "", part.Name)
		if err != nil || part.Named || part.Wrapped {
			parts = append(parts, part)
			continue
		}
		for _, t := range m.TablesFor(sender, route, false, part.Name) {
			part.Table, part.TableName = t.ID, t.Name
			parts = append(parts, part)
		}
	}
	return parts
}

// Len is the number of files received.
func (u *Upload) Len() int { return len(u.parts) }

// Land makes the files durable in the lake. They count once the ledger lists the parts returned.
func (u *Upload) Land(ctx context.Context, l lake.Lake, fence uint64) ([]catalog.Part, error) {
	puts, ctx := errgroup.WithContext(ctx)
	puts.SetLimit(putsAtOnce)
	for i := range u.parts {
		part := &u.parts[i]
		part.Raw.Name = catalog.NewRawName(fence)
		puts.Go(func() error {
			if err := l.Put(ctx, part.Raw.Name, u.local[i]); err != nil {
				return fmt.Errorf("store a file in the lake: %w", err)
			}
			return nil
		})
	}
	return u.parts, puts.Wait()
}

// Close removes what is left in the spool.
func (u *Upload) Close() {
	for _, path := range u.local {
		_ = os.Remove(path) // gone already if it landed
	}
}

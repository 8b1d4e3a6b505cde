package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"dossier/client"
)

type loadCommand struct {
	Paths          []string `arg:"" name:"path" help:"CSV, NDJSON or Parquet files, plain or gzipped, or folders of them."`
	Table          string   `help:"Send every file to this table, whatever its name."`
	IdempotencyKey string   `help:"Makes a later delivery with this key a repeat of this one." placeholder:"KEY"`
	output
}

func (l *loadCommand) Run(ctx context.Context, c *client.Client) error {
	var sent atomic.Int64
	files, total, err := l.findFiles(&sent)
	if err != nil {
		return err
	}
	if err := l.checkTables(ctx, c, files); err != nil {
		return err
	}
	sending := func(context.Context) string {
		return fmt.Sprintf("sent %s of %s", bytesText(sent.Load()), bytesText(total))
	}
	d, err := withProgress(ctx, sending, func() (client.Delivery, error) {
		return c.Deliver(ctx, files, client.DeliverOptions{Table: l.Table, IdempotencyKey: l.IdempotencyKey})
	})
	if err != nil {
		return err
	}
	return awaitDelivery(ctx, c, d.ID, l.output)
}

// findFiles names each file by its path below the folder given, and leaves out hidden ones.
func (l *loadCommand) findFiles(sent *atomic.Int64) (files []client.Upload, total int64, err error) {
	var add func(path, name string) error
	add = func(path, name string) error {
		info, err := os.Stat(path)
		switch {
		case err != nil:
			return err
		case info.Mode().IsRegular():
			total += info.Size()
			files = append(files, client.Upload{Name: cmp.Or(name, info.Name()), Size: info.Size(), Open: func() (io.ReadCloser, error) {
				file, err := os.Open(path)
				return counted{file, sent}, err
			}})
			return nil
		case !info.IsDir():
			return fmt.Errorf("%s is not a regular file; save its content to one first", path)
		}
		entries, err := os.ReadDir(path)
		for _, entry := range entries {
			if err == nil && !isClutter(entry) {
				err = add(filepath.Join(path, entry.Name()), filepath.ToSlash(filepath.Join(name, entry.Name())))
			}
		}
		return err
	}
	for _, path := range l.Paths {
		if err := add(path, ""); err != nil {
			return nil, 0, err
		}
	}
	if len(files) == 0 {
		return nil, 0, fmt.Errorf("there are no files in %s", strings.Join(l.Paths, ", "))
	}
	return files, total, nil
}

// isClutter spots hidden files, and the markers that Spark and Windows leave beside data.
func isClutter(entry fs.DirEntry) bool {
	return strings.HasPrefix(entry.Name(), ".") || entry.Name() == "_SUCCESS" || entry.Name() == "Thumbs.db"
}

type counted struct {
	io.ReadCloser
	total *atomic.Int64
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.ReadCloser.Read(p)
	c.total.Add(int64(n))
	return n, err
}

// checkTables names every file that has no table before any is sent.
func (l *loadCommand) checkTables(ctx context.Context, c *client.Client, files []client.Upload) error {
	if l.Table != "" || len(files) == 1 {
		return nil
	}
	m, err := c.Model(ctx)
	if err != nil {
		return err
	}
	for _, file := range files {
		_, unrouted := m.Route(file.Name)
		err = errors.Join(err, unrouted)
	}
	return err
}

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"dossier/client"
	"dossier/ingest/unwrap"
	"dossier/model"
)

type loadCommand struct {
	Paths          []string `arg:"" name:"path" help:"Files, archives or folders."`
	Table          string   `help:"Send every file to this table, whatever its name."`
	IdempotencyKey string   `help:"Makes a later delivery with this key a repeat of this one." placeholder:"KEY"`
	Sender         string   `help:"Read the files as this sender's. For admins."`
	DryRun         bool     `help:"Only show what would become of the rows."`
	output
}

func (l *loadCommand) Run(ctx context.Context, c *client.Client) error {
	var sent atomic.Int64
	var files []client.Upload
	var total int64
	err := findFiles(l.Paths, func(path, name string, size int64) {
		total += size
		files = append(files, client.Upload{Name: name, Size: size, Open: func() (io.ReadCloser, error) {
			file, err := os.Open(path)
			return counted{file, &sent}, err
		}})
	})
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
		return c.Deliver(ctx, files, client.DeliverOptions{Table: l.Table, IdempotencyKey: l.IdempotencyKey, Sender: l.Sender, DryRun: l.DryRun})
	})
	if err != nil {
		return err
	}
	return awaitDelivery(ctx, c, d.ID, l.output)
}

// findFiles calls add with each file and its path below the folder given. It leaves out hidden ones.
func findFiles(paths []string, add func(path, name string, size int64)) error {
	found := false
	var walk func(path, name string) error
	walk = func(path, name string) error {
		info, err := os.Stat(path)
		switch {
		case err != nil:
			return err
		case info.Mode().IsRegular():
			found = true
			add(path, cmp.Or(name, info.Name()), info.Size())
			return nil
		case !info.IsDir():
			return fmt.Errorf("%s is not a regular file; save its content to one first", path)
		}
		entries, err := os.ReadDir(path)
		for _, entry := range entries {
			if err == nil && !unwrap.IsClutter(entry.Name()) {
				err = walk(filepath.Join(path, entry.Name()), filepath.ToSlash(filepath.Join(name, entry.Name())))
			}
		}
		return err
	}
	for _, path := range paths {
		if err := walk(path, ""); err != nil {
			return err
		}
	}
	if !found {
		return fmt.Errorf("there are no files in %s", strings.Join(paths, ", "))
	}
	return nil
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
	if problem, ok := errors.AsType[*client.Problem](err); ok && problem.Status == http.StatusForbidden {
		return nil // a sender's token; the node names the first such file
	} else if err != nil {
		return err
	}
	for _, file := range files {
		if _, unrouted := m.Route(l.Sender, "", file.Name); !model.MayHoldFiles(file.Name) {
			err = errors.Join(err, unrouted)
		}
	}
	return err
}

package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"dossier/client"
	"dossier/model"
)

type badRowsCommand struct {
	deliveryID
	Skip     int    `help:"Leave out this many first."`
	Limit    int    `help:"How many." default:"50"`
	Download string `help:"Write the open ones to this folder, as files to correct and load. They hold PII." placeholder:"DIR"`
	output
}

func (b *badRowsCommand) Run(ctx context.Context, c *client.Client) error {
	if b.Download != "" {
		return b.download(ctx, c)
	}
	faults, err := c.BadRows(ctx, b.ID, b.Skip, b.Limit)
	if err != nil {
		return err
	}
	// A rejected delivery sets nothing aside, and knows only its first bad row.
	if len(faults) == 0 && b.Skip == 0 {
		d, err := c.Delivery(ctx, b.ID)
		if err != nil {
			return err
		} else if d.Rows.Bad > 0 && d.Error != nil {
			faults = append(faults, *d.Error)
		}
	}
	return b.show(faults, func() {
		for _, fault := range faults {
			switch {
			case fault.CorrectedBy != 0:
				say("%s (corrected by delivery %d)", fault.Detail, fault.CorrectedBy)
			case fault.Status != "":
				say("%s (%s)", fault.Detail, fault.Status)
			default:
				say("%s", fault.Detail)
			}
		}
	})
}

func (b *badRowsCommand) download(ctx context.Context, c *client.Client) error {
	d, err := c.Delivery(ctx, b.ID)
	switch {
	case err != nil:
		return err
	case d.DryRun:
		return fmt.Errorf("delivery %d was a dry run, and set nothing aside; correct the file itself", d.ID)
	case d.Rows.Bad == 0 || d.Error != nil:
		return fmt.Errorf("delivery %d has no rows in quarantine", d.ID)
	}
	if err := os.MkdirAll(b.Download, 0o700); err != nil {
		return err
	}
	var refusal error
	written := false
	for _, table := range slices.Sorted(maps.Keys(d.Tables)) {
		if d.Tables[table].Bad == 0 {
			continue
		}
		// An existing file may hold corrections that someone has made, so it is never overwritten.
		path := filepath.Join(b.Download, model.CorrectionsName(url.PathEscape(table), d.ID))
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		err = errors.Join(c.Corrections(ctx, d.ID, table, file), file.Close())
		if err == nil {
			written = true
			say("%s has the open rows of table %s. Correct them, leave the column _mends as it is, and load the file.", path, table)
			continue
		}
		refusal = errors.Join(err, os.Remove(path))
		if problem, ok := errors.AsType[*client.Problem](err); !ok || problem.Status != http.StatusNotFound {
			return refusal
		}
	}
	if written {
		return nil
	}
	return refusal
}

type dismissCommand struct{ deliveryID }

func (d *dismissCommand) Run(ctx context.Context, c *client.Client) error {
	after, err := c.Dismiss(ctx, d.ID)
	if err == nil {
		printQuarantine(after)
	}
	return err
}

func printQuarantine(d client.Delivery) {
	switch q := d.Quarantine; {
	case q != nil && q.Open+q.Corrected+q.Dismissed > 0:
		say("Of its rows in quarantine, %d are open, %d corrected and %d dismissed; see `dossier deliveries bad-rows %d`.",
			q.Open, q.Corrected, q.Dismissed, d.ID)
	case d.Rows.Bad > 0:
		say("Its bad rows are in quarantine; see `dossier deliveries bad-rows %d`.", d.ID)
	}
}

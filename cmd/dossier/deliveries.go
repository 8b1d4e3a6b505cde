package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/client"
)

type deliveriesCommand struct {
	List     listDeliveriesCommand  `cmd:"" default:"withargs" help:"List the latest deliveries."`
	Show     showDeliveryCommand    `cmd:"" help:"Show one delivery in full."`
	Release  releaseDeliveryCommand `cmd:"" help:"Let a held delivery go on, and wait until it is served."`
	Discard  discardDeliveryCommand `cmd:"" help:"Reject a held delivery. Its bytes are kept."`
	Retry    retryDeliveryCommand   `cmd:"" help:"Read a rejected delivery again, after its model or keys were corrected."`
	Revert   revertDeliveryCommand  `cmd:"" help:"Undo a served delivery: tables and documents become what they would be without it."`
	BadRows  badRowsCommand         `cmd:"" help:"List or download a delivery's rows in quarantine."`
	Dismiss  dismissCommand         `cmd:"" help:"Close a delivery's open rows in quarantine, which will not be corrected."`
	Original originalCommand        `cmd:"" help:"Print a delivered file as it was received."`
}

type deliveryID struct {
	ID uint64 `arg:"" help:"The delivery's number."`
}

type listDeliveriesCommand struct {
	Status catalog.Status `help:"Only those that are accepted, committed, served, duplicate, held, rejected or reverted."`
	Before uint64         `help:"Only those before this one." placeholder:"ID"`
	Limit  int            `help:"How many." default:"20"`
	output
}

func (l *listDeliveriesCommand) Run(ctx context.Context, c *client.Client) error {
	list, err := c.Deliveries(ctx, l.Status, l.Before, l.Limit)
	if err != nil {
		return err
	}
	return l.show(list, func() {
		g := newGrid("ID", "STATUS", "ACCEPTED", "BY", "FILES", "OUTCOME")
		defer g.flush()
		for _, d := range list {
			// A file that feeds several tables is listed for each.
			distinct := slices.CompactFunc(slices.Clone(d.Files), func(a, b client.DeliveredFile) bool { return a.Name == b.Name && a.Table != b.Table })
			files := d.Files[0].Name
			if len(distinct) > 1 {
				files += fmt.Sprintf(" and %d more", len(distinct)-1)
			}
			g.row(d.ID, d.Status, d.AcceptedAt, d.By, files, outcome(d))
		}
	})
}

func outcome(d client.Delivery) string {
	switch {
	case d.Error != nil:
		return d.Error.Detail
	case d.DuplicateOf != 0:
		return fmt.Sprintf("it repeats delivery %d, and changed nothing; to have a file read again, send it under another name", d.DuplicateOf)
	case d.Status == catalog.Accepted:
		return "on its way; see `dossier jobs`"
	case d.Status == catalog.Reverting || d.Status == catalog.Reverted:
		return "its rows no longer count"
	}
	r := d.Rows
	return fmt.Sprintf("%d new, %d changed, %d unchanged, %d deleted, %d superseded, %d bad", r.New, r.Changed, r.Unchanged, r.Deleted, r.Superseded, r.Bad)
}

func printCounts(d client.Delivery) {
	if len(d.Tables) > 1 {
		g := newGrid("TABLE", "NEW", "CHANGED", "UNCHANGED", "DELETED", "SUPERSEDED", "BAD")
		for _, name := range slices.Sorted(maps.Keys(d.Tables)) {
			r := d.Tables[name]
			g.row(name, r.New, r.Changed, r.Unchanged, r.Deleted, r.Superseded, r.Bad)
		}
		g.flush()
	}
	if d.Rows.Bad > 0 && d.Status == catalog.Served {
		printQuarantine(d)
	} else if d.Rows.Bad > 0 && d.Status == catalog.Checked {
		say("Its bad rows would go to quarantine; see `dossier deliveries bad-rows %d`.", d.ID)
	}
	isSame := func(a, b client.DeliveredFile) bool {
		return a.Name == b.Name && slices.Equal(a.Undeclared, b.Undeclared)
	}
	for _, file := range slices.CompactFunc(slices.Concat(d.Files, d.Unwrapped), isSame) {
		if len(file.Undeclared) > 0 {
			say("%s has columns that the model does not declare, which are kept but not shown: %s", file.Name, strings.Join(file.Undeclared, ", "))
		}
	}
}

// awaitDelivery waits for a delivery and prints how it went. Anything but served or a repeat is an error.
func awaitDelivery(ctx context.Context, c *client.Client, id uint64, o output) error {
	d, err := withProgress(ctx, runningJobs(c), func() (client.Delivery, error) { return c.AwaitDelivery(ctx, id) })
	if err != nil {
		return fmt.Errorf("delivery %d is accepted and will go on, but waiting for it failed: %w", id, err)
	}
	err = o.show(d, func() {
		if d.Error == nil && d.DryRun {
			printCounts(d)
			say("Nothing was changed. Without --dry-run: %s.", outcome(d))
		} else if d.Error == nil {
			printCounts(d)
			say("Delivery %d is %s after %s: %s.", d.ID, d.Status, took(d.SettledAt.Sub(d.AcceptedAt)), outcome(d))
		}
	})
	switch {
	case d.DryRun && d.Error != nil:
		return fmt.Errorf("the delivery would be %s%s: %s", d.Status, badRows(d), d.Error.Detail)
	case d.Status == catalog.Held:
		return fmt.Errorf("delivery %d is held: %s", d.ID, d.Error.Detail)
	case d.Status == catalog.Rejected:
		return fmt.Errorf("delivery %d is rejected%s, and nothing of it was applied: %s", d.ID, badRows(d), d.Error.Detail)
	case d.DuplicateOf != 0:
		if original, _ := c.Delivery(ctx, d.DuplicateOf); original.Status == catalog.Held {
			return fmt.Errorf("delivery %d is still held: %s", original.ID, original.Error.Detail)
		}
	}
	return err
}

func badRows(d client.Delivery) string {
	if d.Rows.Bad == 0 {
		return ""
	}
	return " with " + plural(d.Rows.Bad, "bad row")
}

type showDeliveryCommand struct {
	deliveryID
	output
}

func (s *showDeliveryCommand) Run(ctx context.Context, c *client.Client) error {
	d, err := c.Delivery(ctx, s.ID)
	if err != nil {
		return err
	}
	return s.show(d, func() {
		say("Delivery %d, from %s, is %s%s: %s.\n", d.ID, d.By, d.Status, badRows(d), outcome(d))
		g := newGrid("FILE", "NAME", "TABLE", "SIZE", "ROWS", "SHA-256")
		for i, file := range d.Files {
			g.row(i+1, file.Name, file.Table, bytesText(file.Bytes), file.Rows, file.SHA256)
		}
		for _, file := range d.Unwrapped {
			g.row("-", file.Name, file.Table, "-", file.Rows, file.SHA256)
		}
		g.flush()
		say("")
		printSums(d)
		printCounts(d)
	})
}

func printSums(d client.Delivery) {
	files := slices.DeleteFunc(slices.Concat(d.Files, d.Unwrapped), func(file client.DeliveredFile) bool { return len(file.Sums) == 0 })
	if len(files) == 0 {
		return
	}
	g := newGrid("NAME", "COLUMN", "SUM")
	for _, file := range files {
		for _, column := range slices.Sorted(maps.Keys(file.Sums)) {
			g.row(file.Name, file.Table+"."+column, file.Sums[column].String())
		}
	}
	g.flush()
	say("")
}

type releaseDeliveryCommand struct {
	deliveryID
	output
}

func (r *releaseDeliveryCommand) Run(ctx context.Context, c *client.Client) error {
	if _, err := c.Release(ctx, r.ID); err != nil {
		return err
	}
	return awaitDelivery(ctx, c, r.ID, r.output)
}

type retryDeliveryCommand struct {
	deliveryID
	output
}

func (r *retryDeliveryCommand) Run(ctx context.Context, c *client.Client) error {
	if _, err := c.Retry(ctx, r.ID); err != nil {
		return err
	}
	return awaitDelivery(ctx, c, r.ID, r.output)
}

type revertDeliveryCommand struct {
	deliveryID
	output
}

func (r *revertDeliveryCommand) Run(ctx context.Context, c *client.Client) error {
	if _, err := c.Revert(ctx, r.ID); err != nil {
		return err
	}
	d, err := withProgress(ctx, runningJobs(c), func() (client.Delivery, error) { return c.AwaitDelivery(ctx, r.ID) })
	if err != nil {
		return err
	}
	if d.Status != catalog.Reverted && d.Error != nil {
		return fmt.Errorf("delivery %d is %s: %s", d.ID, d.Status, d.Error.Detail)
	}
	return r.show(d, func() { say("Delivery %d is reverted: tables and documents are as they would be without it.", d.ID) })
}

type discardDeliveryCommand struct{ deliveryID }

func (d *discardDeliveryCommand) Run(ctx context.Context, c *client.Client) error {
	_, err := c.Discard(ctx, d.ID)
	if err == nil {
		say("Delivery %d is discarded.", d.ID)
	}
	return err
}

type originalCommand struct {
	deliveryID
	File int `arg:"" optional:"" default:"1" help:"The file's number, as show lists it."`
}

func (o *originalCommand) Run(ctx context.Context, c *client.Client) error {
	return c.Original(ctx, o.ID, o.File, os.Stdout)
}

package main

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"dossier/catalog"
	"dossier/client"
	"dossier/node/subject"
)

type subjectCommand struct {
	Show    showSubjectCommand `cmd:"" help:"Print all that is held about one person."`
	Erase   eraseCommand       `cmd:"" help:"Erase people for good, wait until the bytes are gone, and print a receipt; exit 1 if that needs a person."`
	Receipt receiptCommand     `cmd:"" help:"Print the receipt of an erasure, or list the latest."`
	Hold    holdCommand        `cmd:"" help:"Keep people from being erased, and their data from expiring."`
	Release releaseHoldCommand `cmd:"" help:"Lift a hold."`
	Holds   holdsCommand       `cmd:"" help:"List the holds."`
}

type showSubjectCommand struct {
	Subject string   `arg:"" help:"The subject's name in the model."`
	Key     []string `arg:"" help:"One value for each column of its table's key."`
	HTML    bool     `help:"Print a page that can be sent to them, and not JSON." name:"html" xor:"form"`
	JSON    bool     `help:"Print JSON, which is the default." xor:"form"`
}

func (s *showSubjectCommand) Run(ctx context.Context, c *client.Client) error {
	shown, err := c.ShowSubject(ctx, s.Subject, s.Key)
	if err != nil {
		return err
	}
	if len(shown.Tables) == 0 && !shown.Erased {
		fmt.Fprintln(os.Stderr, "No table has had a row for this key. Check its spelling and letter case before you answer that nothing is held.")
	}
	if !s.HTML {
		return output{JSON: true}.show(shown, nil)
	}
	return subject.WritePage(os.Stdout, shown)
}

// people are the arguments of the commands that act on some.
type people struct {
	Subject       string   `arg:"" help:"The subject's name in the model."`
	Key           []string `arg:"" optional:"" help:"One value for each column of its table's key."`
	KeysFrom      string   `help:"A CSV file without a header, with the key of one person on each line, or - for standard input." placeholder:"FILE"`
	Reason        string   `help:"Why, such as the number of the request or the case. It is kept for good, so leave their name out." placeholder:"TEXT"`
	EvenIfUnknown bool     `help:"Accept a key for which no table has had a row."`
	output
}

func (p *people) read(needsReason bool) (client.People, error) {
	named := client.People{Keys: [][]string{p.Key}, Reason: p.Reason, EvenIfUnknown: p.EvenIfUnknown}
	switch {
	case (p.Key == nil) == (p.KeysFrom == ""):
		return named, usageError{errors.New("give the subject's name, and then either one person's key or --keys-from")}
	case needsReason && strings.TrimSpace(p.Reason) == "":
		return named, usageError{errors.New("give a --reason, which goes in the audit log")}
	case p.KeysFrom == "":
		return named, nil
	}
	var err error
	if named.Keys, err = readKeys(p.KeysFrom); err != nil {
		return named, fmt.Errorf("read the keys in %s: %w", p.KeysFrom, err)
	}
	return named, nil
}

func readKeys(path string) (keys [][]string, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	in := csv.NewReader(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	in.FieldsPerRecord = -1
	records, err := in.ReadAll()
	for _, record := range records {
		for i := range record {
			record[i] = strings.TrimSpace(record[i])
		}
		// A spreadsheet adds empty cells and rows.
		for len(record) > 0 && record[len(record)-1] == "" {
			record = record[:len(record)-1]
		}
		if len(record) > 0 {
			keys = append(keys, record)
		}
	}
	return keys, err
}

type eraseCommand struct {
	people
	DryRun bool `help:"Only show what would go."`
}

func (e *eraseCommand) Run(ctx context.Context, c *client.Client) error {
	named, err := e.read(!e.DryRun)
	if err != nil {
		return err
	}
	if e.DryRun {
		preview, err := c.PreviewErasure(ctx, e.Subject, named)
		if err != nil {
			return err
		}
		return e.show(preview, func() { printPreview(preview) })
	}
	receipt, err := c.Erase(ctx, e.Subject, named)
	if err != nil {
		return err
	}
	id := receipt.ID
	if receipt, err = withProgress(ctx, runningJobs(c), func() (client.Receipt, error) { return c.AwaitReceipt(ctx, id) }); err != nil {
		return fmt.Errorf("erasure %d goes on, and `dossier subject receipt %[1]d` shows how far it is: %w", id, err)
	}
	return showReceipt(e.output, receipt)
}

func printPreview(p client.ErasurePreview) {
	if len(p.Tables) == 0 {
		say("No table has a row of theirs.")
	} else {
		g := newGrid("TABLE", "VERSIONS OF ROWS", "WHAT GOES")
		for _, t := range p.Tables {
			goes := strings.Join(append(t.Columns, "undeclared values"), ", ")
			if t.RowsGo {
				goes = "the rows, since their key is PII"
			}
			g.row(t.Table, t.Rows, goes)
		}
		g.flush()
	}
	if len(p.Files) > 0 {
		say("\nThese originals would be redacted, or removed where their format does not allow that. Everyone else's rows in them stay in history.")
		g := newGrid("DELIVERY", "ACCEPTED", "FROM", "FILE")
		for _, f := range p.Files {
			g.row(f.ID, f.AcceptedAt, f.From, f.File)
		}
		g.flush()
	}
	if p.Unknown != nil {
		say("\nNo table has had a row for the keys at these places among those given: %v. Erasing them needs --even-if-unknown.", p.Unknown)
	}
	if p.Held > 0 {
		say("\nThe erasure would be refused, since a hold protects rows of %s; see `dossier subject holds`.", plural(int64(p.Held), "key"))
	}
	say("\nNothing was changed.")
}

func showReceipt(o output, r client.Receipt) error {
	err := o.show(r, func() {
		say("Erasure %d is %s: %s of subject %s, asked for by %s at %s.\nReason: %s\n",
			r.ID, r.Status, plural(int64(r.People), "key"), r.Subject, r.By, r.AskedAt.Local().Format(time.DateTime), r.Reason)
		g := newGrid("PLACE", "STATUS", "DETAIL")
		defer g.flush()
		for _, p := range r.Places {
			g.row(p.Place, p.Status, p.Detail)
		}
	})
	if r.Status != client.ErasureDone {
		return errors.Join(err, fmt.Errorf("some places are waiting; see to those that say how, and run `dossier subject receipt %d`", r.ID))
	}
	return err
}

type receiptCommand struct {
	ID    uint64 `arg:"" optional:"" help:"The erasure's number."`
	Limit int    `help:"How many to list." default:"20"`
	output
}

func (r *receiptCommand) Run(ctx context.Context, c *client.Client) error {
	if r.ID != 0 {
		receipt, err := c.Receipt(ctx, r.ID)
		if err != nil {
			return err
		}
		return showReceipt(r.output, receipt)
	}
	receipts, err := c.Receipts(ctx, r.Limit)
	if err != nil {
		return err
	}
	return r.show(receipts, func() {
		g := newGrid("ID", "STATUS", "SUBJECT", "PEOPLE", "ASKED", "BY", "REASON")
		defer g.flush()
		for _, r := range receipts {
			g.row(r.ID, r.Status, r.Subject, int64(r.People), r.AskedAt, r.By, r.Reason)
		}
	})
}

// change places or lifts holds.
func (p *people) change(ctx context.Context, done string, call func(context.Context, string, client.People) ([]catalog.Hold, error)) error {
	named, err := p.read(true)
	if err != nil {
		return err
	}
	holds, err := call(ctx, p.Subject, named)
	if err != nil {
		return err
	}
	return p.show(holds, func() { say("%s %s.", done, plural(int64(len(holds)), "hold")) })
}

type holdCommand struct{ people }

func (h *holdCommand) Run(ctx context.Context, c *client.Client) error {
	return h.change(ctx, "Placed", c.Hold)
}

type releaseHoldCommand struct{ people }

func (r *releaseHoldCommand) Run(ctx context.Context, c *client.Client) error {
	return r.change(ctx, "Lifted", c.ReleaseHold)
}

type holdsCommand struct{ output }

func (h *holdsCommand) Run(ctx context.Context, c *client.Client) error {
	holds, err := c.Holds(ctx)
	if err != nil {
		return err
	}
	return h.show(holds, func() {
		g := newGrid("SUBJECT", "KEY", "SINCE", "BY", "REASON")
		defer g.flush()
		for _, hold := range holds {
			g.row(hold.Subject, hold.Key, hold.At, hold.By, hold.Reason)
		}
	})
}

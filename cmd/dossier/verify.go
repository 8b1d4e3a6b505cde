package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/client"
	"dossier/model"
)

type verifyCommand struct {
	Documents []string `arg:"" optional:"" name:"document" help:"These, and the views that they are made from. Default: all documents and views."`
}

func (v *verifyCommand) Run(ctx context.Context, c *client.Client) (differences error) {
	m, err := c.Model(ctx)
	if err != nil {
		return err
	}
	for _, t := range m.Views {
		isBehind := func(name string) bool { d := m.Document(name); return d != nil && slices.Contains(d.Views, t.ID) }
		if t.View.Materialize && (len(v.Documents) == 0 || slices.ContainsFunc(v.Documents, isBehind)) {
			differences = errors.Join(differences, verifyView(ctx, c, t))
		}
	}
	if len(v.Documents) == 0 {
		v.Documents = m.DocumentNames()
	}
	for _, name := range v.Documents {
		job, err := runJob(ctx, c, client.NewJob{Kind: catalog.VerifyJob, Document: name})
		switch {
		case err != nil:
			return errors.Join(differences, err)
		case job.Tally.Different == 0:
			say("%s: %s, as a fresh build gives.", name, tallyText(job.Tally))
		default:
			differences = errors.Join(differences, fmt.Errorf("%s: a fresh build differs at %s; run `dossier rebuild %[1]s`", name, differing(job.Tally)))
		}
	}
	return differences
}

func verifyView(ctx context.Context, c *client.Client, t *model.Table) error {
	if reason := t.View.Unverifiable(); reason != "" {
		say("view %s: not compared, since %s.", t.Name, reason)
		return nil
	}
	job, err := runJob(ctx, c, client.NewJob{Kind: catalog.VerifyViewJob, View: t.Name})
	if err != nil {
		return err
	}
	if job.Tally.Different > 0 {
		return fmt.Errorf("view %s: a fresh run of its SQL differs at %s; run `dossier views refresh %[1]s`, and see that no ORDER BY in it leaves ties",
			t.Name, differing(job.Tally))
	}
	say("view %s: %s, as a fresh run of its SQL gives.", t.Name, plural(job.Tally.Rows, "row"))
	return nil
}

func differing(t catalog.Tally) string {
	if len(t.Examples) == 0 {
		return plural(t.Different, "key")
	}
	return plural(t.Different, "key") + ", such as " + strings.Join(t.Examples, ", ")
}

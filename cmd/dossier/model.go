package main

import (
	"context"
	"fmt"
	"strings"

	"dossier/client"
	"dossier/model"
	"dossier/model/parse"
	"dossier/node"
)

type modelPath struct {
	Path string `arg:"" help:"A YAML file, or a folder of them."`
}

func (p modelPath) read(ctx context.Context) ([]model.File, *model.Model, error) {
	files, err := parse.ReadFiles(p.Path)
	if err != nil {
		return nil, nil, err
	}
	m, err := node.ParseModel(ctx, files)
	if err != nil {
		err = fmt.Errorf("the model has problems:\n%w", err)
	}
	return files, m, err
}

type checkCommand struct{ modelPath }

func (c *checkCommand) Run(ctx context.Context) error {
	_, m, err := c.read(ctx)
	if err == nil {
		parts := []string{plural(int64(len(m.Tables)), "table"), plural(int64(len(m.Documents)), "document")}
		if len(m.Views) > 0 {
			parts = append(parts, plural(int64(len(m.Views)), "view"))
		}
		say("The model is fine: %s.", strings.Join(parts, ", "))
		for _, t := range m.Views {
			if t.View.Materialize {
				say("View %s is %s.", t.Name, t.View.Upkeep())
			}
		}
	}
	return err
}

type applyCommand struct {
	modelPath
	DryRun  bool `help:"Try it on the stored data and show what would change, without applying it."`
	Confirm bool `help:"Apply it although it empties documents or columns that are served, or shows PII under a new name."`
}

func (a *applyCommand) Run(ctx context.Context, c *client.Client) error {
	files, _, err := a.read(ctx)
	if err != nil {
		return err
	}
	var change client.ModelChange
	switch {
	case a.DryRun:
		change, err = c.Try(ctx, files, a.Confirm)
	case a.Confirm:
		change, err = c.ApplyConfirmed(ctx, files)
	default:
		change, err = c.Apply(ctx, files, false)
	}
	if err != nil {
		return err
	}
	printChange(change)
	if change.Status == client.ModelPreview {
		if len(change.Changes) > 0 {
			say("Nothing was applied. It was not tried on stored data, since there is no model yet or some node is not upgraded.")
		}
		return nil
	}
	done, err := withProgress(ctx, runningJobs(c), func() (client.ModelChange, error) { return c.AwaitModel(ctx, change.Version) })
	switch {
	case err != nil:
		return err
	case done.Status == client.ModelRefused && a.DryRun:
		return fmt.Errorf("the model would not be applied: %s", done.Error.Detail)
	case a.DryRun:
		return printComparisons(done.Compared)
	case done.Status == client.ModelRefused:
		return fmt.Errorf("the model was not applied, and the old one stays: %s", done.Error.Detail)
	}
	say("Model version %d is in force.", done.Version)
	return nil
}

func printComparisons(comparisons []client.Comparison) error {
	for _, c := range comparisons {
		if c.Error != "" {
			return fmt.Errorf("the model fits the stored data, but the documents of %s could not be compared: %s", c.Document, c.Error)
		}
		say("%s: %s would change, and there would be %d.", c.Document, plural(c.Different, "document"), c.Documents)
		if c.Unservable > 0 {
			say("  %s could not be served, for having two root rows or being too large.", plural(c.Unservable, "key"))
		}
		for _, example := range c.Examples {
			say("  %s", example)
		}
	}
	say("The model fits the stored data. Nothing was applied.")
	return nil
}

func printChange(change client.ModelChange) {
	if len(change.Changes) == 0 {
		say("No change.")
	}
	for _, line := range change.Changes {
		say("%s", line)
	}
	if len(change.Derive) > 0 {
		say("Tables to derive again from the files received: %s", strings.Join(change.Derive, ", "))
	}
	if len(change.Rebuild) > 0 {
		say("Documents to build: %s", strings.Join(change.Rebuild, ", "))
	}
}

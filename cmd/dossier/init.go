package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"dossier/ingest/propose"
)

type initCommand struct {
	Paths  []string `arg:"" name:"path" help:"Files, archives or folders; or postgres://USER@HOST/DATABASE, with the password in PGPASSWORD."`
	Schema []string `help:"For a database, only these schemas."`
}

// Run prints what it could propose even if some file could not be read.
func (i *initCommand) Run(ctx context.Context) error {
	if strings.HasPrefix(i.Paths[0], "postgres://") || strings.HasPrefix(i.Paths[0], "postgresql://") {
		if len(i.Paths) > 1 {
			return usageError{errors.New("give one database, and no files beside it")}
		}
		yaml, err := propose.Database(ctx, i.Paths[0], i.Schema)
		fmt.Print(yaml)
		return err
	}
	var files []propose.File
	if err := findFiles(i.Paths, func(path, name string, _ int64) { files = append(files, propose.File{Path: path, Name: name}) }); err != nil {
		return err
	}
	yaml, unread := propose.Model(files)
	fmt.Print(yaml)
	if unread != nil && yaml != "" {
		return fmt.Errorf("the model leaves out what could not be read:\n%w", unread)
	}
	return unread
}

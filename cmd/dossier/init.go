package main

import (
	"fmt"

	"dossier/ingest/propose"
)

type initCommand struct {
	Paths []string `arg:"" name:"path" help:"Files, archives or folders."`
}

// Run prints what it could propose even if some file could not be read.
func (i *initCommand) Run() error {
	var files []propose.File
	if err := findFiles(i.Paths, func(path, name string, _ int64) { files = append(files, propose.File{Path: path, Name: name}) }); err != nil {
		return err
	}
	yaml, unread := propose.Model(files)
	if fmt.Print(yaml); unread != nil && yaml != "" {
		return fmt.Errorf("the model leaves out what could not be read:\n%w", unread)
	}
	return unread
}

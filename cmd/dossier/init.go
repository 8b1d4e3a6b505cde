package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"dossier/ingest/propose"
	"dossier/ingest/source/spark"
	"dossier/model"
	"dossier/model/parse"
	"dossier/node"
)

type initCommand struct {
	Paths    []string `arg:"" optional:"" name:"path" help:"Files, archives or folders; postgres://USER@HOST/DATABASE; or Spark's sc://HOST:PORT [jdbc:…]."`
	Schema   []string `help:"For a database, only these schemas. Its password is in PGPASSWORD, or its login in JDBC_USER and JDBC_PASSWORD."`
	Copybook string   `placeholder:"FILE" help:"The COBOL copybook of a mainframe's files."`
	Sender   string   `placeholder:"NAME" and:"sender" help:"Propose how this new sender's files fill the tables of --model."`
	Model    string   `placeholder:"PATH" and:"sender" help:"The model that the sender is for: a YAML file, or a folder of them."`
}

// Run prints what it could propose even if some file could not be read.
func (i *initCommand) Run(ctx context.Context) error {
	yaml, err := i.propose(ctx)
	fmt.Print(yaml)
	return err
}

func (i *initCommand) propose(ctx context.Context) (yaml string, err error) {
	var in propose.Input
	switch {
	case len(i.Paths) == 0 && i.Copybook == "":
		return "", usageError{errors.New("give some files, a database, or --copybook")}
	case len(i.Paths) == 0:
	case strings.HasPrefix(i.Paths[0], "postgres://") || strings.HasPrefix(i.Paths[0], "postgresql://"):
		if len(i.Paths) > 1 || i.Copybook+i.Sender != "" {
			return "", usageError{errors.New("give one database, and no files, copybook or sender beside it")}
		}
		return propose.Database(ctx, i.Paths[0], i.Schema)
	case strings.HasPrefix(i.Paths[0], "sc://"):
		jdbc := spark.JDBC{URL: strings.Join(i.Paths[1:], "")}
		if len(i.Paths) > 2 || i.Copybook+i.Sender != "" || (jdbc.URL != "" && !strings.HasPrefix(jdbc.URL, "jdbc:")) {
			return "", usageError{errors.New("give one Spark server, perhaps one jdbc: URL after it, and no files, copybook or sender")}
		}
		jdbc.User, jdbc.Password = os.Getenv("JDBC_USER"), os.Getenv("JDBC_PASSWORD")
		return propose.Spark(ctx, i.Paths[0], jdbc, i.Schema)
	case strings.HasPrefix(i.Paths[0], "jdbc:"):
		return "", usageError{errors.New("such a database is read through Spark; give its sc://HOST:PORT before the URL")}
	default:
		err = findFiles(i.Paths, func(path, name string, _ int64) {
			if filepath.Clean(path) != filepath.Clean(i.Copybook) {
				in.Files = append(in.Files, propose.File{Path: path, Name: name})
			}
		})
	}
	if err == nil && i.Copybook != "" {
		var text []byte
		text, err = os.ReadFile(i.Copybook)
		in.Copybook, in.CopybookName = string(text), filepath.Base(i.Copybook)
	}
	if err != nil {
		return "", err
	} else if i.Sender == "" {
		return propose.Model(ctx, in)
	}
	existing := propose.Existing{Parse: func(files []model.File) (*model.Model, error) { return node.ParseModel(ctx, files) }}
	if existing.Files, err = parse.ReadFiles(i.Model); err != nil {
		return "", err
	}
	return propose.Sender(ctx, i.Sender, existing, in)
}

// Package parse reads a model from its YAML and SQL files. It is the only package under model that does I/O, and only in ReadFiles.
//
// It reports what is wrong within one setting or declaration. What takes the whole model to see is left to package check.
//
//   - Model returns either a model that has passed check.Model, or check.Problems.
//   - Reading goes on after a problem, so that one run reports many, each with its file and line.
//   - An unknown key is a problem, and so is a secret that is written out.
//
// To add a setting, add its key to the settings of its declaration, with one of the readers in yaml.go.
package parse

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"dossier/model"
	"dossier/model/check"
)

// ReadFiles reads a model file, or every YAML file and view below a folder.
func ReadFiles(root string) ([]model.File, error) {
	var files []model.File
	start := root
	if info, err := os.Stat(root); err == nil && info.IsDir() {
		start += string(filepath.Separator) // follows a link to a folder
	}
	err := filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		hidden := path != start && strings.HasPrefix(entry.Name(), ".")
		isYAML := slices.Contains([]string{".yaml", ".yml"}, model.Fold(filepath.Ext(path)))
		_, _, isView := viewFile(path)
		switch {
		case entry.IsDir() && hidden:
			return fs.SkipDir
		case entry.IsDir() || hidden || (path != start && !isYAML && !isView):
			return nil
		}
		text, err := os.ReadFile(path)
		files = append(files, model.File{Name: path, Text: string(text)})
		return err
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s holds no .yaml or .yml file", root)
	}
	return files, err
}

// Model merges the files into one model and checks it. Its error is a check.Problems. The analyst may be nil if there are no views or checks.
func Model(files []model.File, analyst check.Analyst) (*model.Model, error) {
	m := &model.Model{}
	var problems check.Problems
	for _, file := range files {
		if _, _, isView := viewFile(file.Name); !isView {
			(&reader{file.Name, &problems}).addYAMLFile(m, file.Text)
		}
	}
	// SQL files come last, because each may belong to a view that any YAML file declares.
	for _, file := range files {
		if _, _, isView := viewFile(file.Name); isView {
			(&reader{file.Name, &problems}).addViewFile(m, file.Text)
		}
	}
	if len(problems) == 0 && len(m.Tables) == 0 {
		problems = check.Problems{"the model declares no tables; start it with `tables:`"}
	}
	if len(problems) == 0 {
		problems = check.Model(m, analyst)
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return m, nil
}

func (r *reader) addYAMLFile(m *model.Model, text string) {
	decoder, budget := yaml.NewDecoder(strings.NewReader(text)), maxNodes
	for {
		var top yaml.Node
		if err := decoder.Decode(&top); err != nil {
			if !errors.Is(err, io.EOF) {
				*r.problems = append(*r.problems, r.file+": "+strings.TrimPrefix(err.Error(), "yaml: "))
			}
			return
		}
		if !expand(&top, 0, &budget) {
			r.fail(&top, "the file expands to over %d values or %d levels; look for an alias that contains itself", maxNodes, maxDepth)
			return
		}
		r.rejoinDecimals(&top)
		r.read(top.Content[0], "the model", settings{
			"description": r.text(new(string)),
			"tables":      declarations(r, "tables", &m.Tables, r.table),
			"views":       declarations(r, "views", &m.Views, r.view),
			"documents":   declarations(r, "documents", &m.Documents, r.document),
			"subjects":    declarations(r, "subjects", &m.Subjects, r.subject),
			"roles":       declarations(r, "roles", &m.Roles, r.role),
			"senders":     declarations(r, "senders", &m.Senders, r.sender),
			"sources":     declarations(r, "sources", &m.Sources, r.source),
			"replicas":    declarations(r, "replicas", &m.Replicas, r.replica),
			"after":       declarations(r, "after", &m.Hooks, r.after),
			"alerts":      declarations(r, "alerts", &m.Channels, r.channel),
			"audit": func(n *yaml.Node) {
				if m.AuditRetention != 0 {
					r.fail(n, "audit is already declared; keep one of the two")
				}
				r.read(n, "audit", settings{"retain": r.retained(&m.AuditRetention)})
			},
		})
	}
}

func declarations[T any](r *reader, what string, into *[]T, read func(entry) T) func(*yaml.Node) {
	return func(n *yaml.Node) {
		for _, e := range r.entries(n, what) {
			*into = append(*into, read(e))
		}
	}
}

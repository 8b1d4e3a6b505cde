package parse

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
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
		files = append(files, model.File{path, string(text)})
		return err
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s holds no .yaml or .yml file", root)
	}
	return files, err
}

// Model merges the files into one model and checks it. Its error is a Problems. Only views and checks need an analyst.
func Model(files []model.File, analyst check.Analyst) (*model.Model, error) {
	m := &model.Model{}
	var problems check.Problems
	for _, views := range []bool{false, true} {
		for _, file := range files {
			switch _, _, isView := viewFile(file.Name); {
			case isView != views:
			case isView:
				(&reader{file.Name, &problems}).addViewFile(m, file.Text)
			default:
				(&reader{file.Name, &problems}).readFile(m, file.Text)
			}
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

func (r *reader) readFile(m *model.Model, text string) {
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
			"roles":       declarations(r, "roles", &m.Roles, r.role),
			"senders":     declarations(r, "senders", &m.Senders, r.sender),
			"sources":     declarations(r, "sources", &m.Sources, r.source),
			"replicas":    declarations(r, "replicas", &m.Replicas, r.replica),
			"after":       declarations(r, "after", &m.Afters, r.after),
			"alerts":      declarations(r, "alerts", &m.Channels, r.channel),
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

func (r *reader) table(e entry) *model.Table {
	t := &model.Table{Name: r.scalar(e.key), Mode: model.Upsert, DeclaredAt: r.DeclaredAt(e.key)}
	what, badRows := "table "+t.Name, "reject"
	r.read(e.value, what, settings{
		"description": r.text(&t.Description),
		"was":         r.text(&t.Was),
		"key":         r.list(&t.Key),
		"version":     r.text(&t.Version),
		"deleted":     r.text(&t.Deleted),
		"mode":        r.text((*string)(&t.Mode)),
		"files":       r.text(&t.Files),
		"replace_by":  r.list(&t.ReplaceBy),
		"bad_rows":    r.text(&badRows),
		"checks":      r.checks(t),
		"max_bad_rows": func(n *yaml.Node) {
			number, percent := strings.CutSuffix(r.scalar(n), "%")
			if ceiling, err := strconv.ParseFloat(strings.TrimSpace(number), 64); err != nil || !(ceiling > 0) || ceiling > model.MostBadRows || (percent && ceiling > 100) {
				r.fail(n, "max_bad_rows: give a number of rows up to %d, or a share such as 5%%", model.MostBadRows)
			} else if t.Quarantine = (model.BadRowLimit{Rows: int64(math.Ceil(ceiling))}); percent {
				t.Quarantine = model.BadRowLimit{Rows: model.MostBadRows, Percent: ceiling}
			}
		},
		"from":   func(n *yaml.Node) { t.From = r.sourceTable(n, what) },
		"format": func(n *yaml.Node) { t.Format = r.format(n, "the format of "+what) },
		"columns": func(n *yaml.Node) {
			for _, e := range r.entries(n, "the columns of "+what) {
				t.Columns = append(t.Columns, r.column(e))
			}
		},
	})
	switch {
	case badRows == "quarantine":
		t.Quarantine = cmp.Or(t.Quarantine, model.BadRowLimit{Rows: usualBadRows})
	case badRows != "reject":
		r.fail(e.key, "%s: bad_rows is reject or quarantine, not %q", what, badRows)
	case t.Quarantine.Rows > 0:
		r.fail(e.key, "%s: max_bad_rows needs `bad_rows: quarantine`", what)
	}
	return t
}

func (r *reader) from(n *yaml.Node) (s model.Field) {
	if n.ShortTag() != "!!int" {
		s.Name = r.scalar(n)
	} else if s.Position, _ = strconv.Atoi(n.Value); s.Position < 1 {
		r.fail(n, "positions count from 1")
	}
	return s
}

func (r *reader) column(e entry) *model.Column {
	c := &model.Column{Name: r.scalar(e.key), DeclaredAt: r.DeclaredAt(e.key)}
	readType := func(n *yaml.Node) {
		var err error
		if c.Type, err = model.ParseType(r.scalar(n)); err != nil {
			r.fail(n, "column %s: %v", c.Name, err)
		}
	}
	if e.value.Kind == yaml.ScalarNode && !isNull(e.value) {
		readType(e.value)
		return c
	}
	r.read(e.value, "column "+c.Name, settings{
		"description": r.text(&c.Description),
		"type":        readType,
		"pii":         r.flag(&c.PII),
		"optional":    r.flag(&c.Optional),
		"drop":        r.flag(&c.Drop),
		"null_if":     r.list(&c.NullIf),
		"epoch":       r.choice(&c.Epoch, "s", "ms", "us", "ns"),
		"from":        func(n *yaml.Node) { c.From = r.from(n) },
	})
	return c
}

func (r *reader) document(e entry) *model.Document {
	root := &model.Place{DeclaredAt: r.DeclaredAt(e.key)}
	d := &model.Document{Name: r.scalar(e.key), Root: root}
	known := r.placeSettings(root)
	known["table"], known["key"], known["latest"] = r.text(&root.TableName), r.list(&d.Key), r.sorts(&root.Order)
	known["engine"], known["find"] = r.text((*string)(&d.Engine)), r.searchFields(&d.Find)
	r.read(e.value, "document "+d.Name, known)
	return d
}

func (r *reader) placeSettings(p *model.Place) settings {
	return settings{
		"description": r.text(&p.Description),
		"columns":     r.list(&p.Columns),
		"nest": func(n *yaml.Node) {
			for _, e := range r.entries(n, "nest") {
				p.Nest = append(p.Nest, r.part(e))
			}
		},
	}
}

func (r *reader) part(e entry) *model.Place {
	p := &model.Place{Name: r.scalar(e.key), DeclaredAt: r.DeclaredAt(e.key)}
	var one, many string
	known := r.placeSettings(p)
	known["one"], known["many"], known["order"] = r.text(&one), r.text(&many), r.sorts(&p.Order)
	known["join"] = func(n *yaml.Node) {
		for _, e := range r.entries(n, "the join of "+p.Name) {
			p.Join = append(p.Join, model.Join{r.scalar(e.key), r.scalar(e.value)})
		}
	}
	r.read(e.value, "part "+p.Name, known)
	if (one == "") == (many == "") {
		r.fail(e.key, "part %s needs either `one: TABLE` or `many: TABLE`", p.Name)
	}
	p.TableName, p.Many = one+many, many != ""
	return p
}

func (r *reader) sorts(into *[]model.Sort) func(*yaml.Node) {
	return func(n *yaml.Node) {
		var terms []string
		r.list(&terms)(n)
		for _, term := range terms {
			sort := model.Sort{Column: strings.TrimSpace(term)}
			if space := strings.LastIndexByte(sort.Column, ' '); space > 0 {
				if word := model.Fold(sort.Column[space:]); word == "asc" || word == "desc" {
					sort = model.Sort{Column: sort.Column[:space], Descending: word == "desc"}
				}
			}
			*into = append(*into, sort)
		}
	}
}

func (r *reader) searchFields(into *[]model.SearchField) func(*yaml.Node) {
	return func(n *yaml.Node) {
		if n.Kind == yaml.MappingNode {
			for _, e := range r.entries(n, "find") {
				*into = append(*into, model.SearchField{r.scalar(e.key), strings.Split(r.scalar(e.value), ".")})
			}
			return
		}
		for _, item := range items(n) {
			path := strings.Split(r.scalar(item), ".")
			*into = append(*into, model.SearchField{path[len(path)-1], path})
		}
	}
}

const usualBadRows = 1000

package kerberos

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// profile has the settings of krb5.conf and its includes, in the order that MIT Kerberos reads them.
// gokrb5's own parser follows no include, lets the last value win, and fails on files that MIT takes.
type profile []relation

// relation is one value. Its path is the section, any subsections, and the tag.
type relation struct {
	path  []string
	value string
}

const deepestInclude = 16

// readProfile takes files or folders with colons between them, as KRB5_CONFIG does. One of them must exist.
func readProfile(paths string) (profile, error) {
	var p profile
	var missing []error
	list := strings.Split(paths, ":")
	for _, path := range list {
		info, err := os.Stat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			missing = append(missing, err)
			continue
		case err == nil && info.IsDir():
			err = p.readFolder(path, 0)
		case err == nil:
			err = p.readFile(path, 0)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(missing) == len(list) {
		return nil, missing[0]
	}
	return p, nil
}

// includedName leaves out what editors and package managers put beside a file.
var includedName = regexp.MustCompile(`^([\w-]+|[^.].*\.conf)$`)

func (p *profile) readFolder(folder string, depth int) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.IsDir() || !includedName.MatchString(entry.Name()) {
			continue
		}
		if err := p.readFile(filepath.Join(folder, entry.Name()), depth); err != nil {
			return err
		}
	}
	return nil
}

var includeLine = regexp.MustCompile(`^(include|includedir)\s+(.*\S)`)

func (p *profile) readFile(path string, depth int) error {
	if depth > deepestInclude {
		return fmt.Errorf("%s includes itself", path)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var within []string
	for i, line := range strings.Split(string(text), "\n") {
		switch include := includeLine.FindStringSubmatch(line); {
		case include == nil:
			within, err = p.readLine(within, strings.TrimSpace(line))
			if err != nil {
				err = fmt.Errorf("line %d of %s %w", i+1, path, err)
			}
		case include[1] == "include":
			err = p.readFile(include[2], depth+1)
		default:
			err = p.readFolder(include[2], depth+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readLine takes the section and subsections that are open, and gives those that are open after the line.
func (p *profile) readLine(within []string, line string) ([]string, error) {
	switch {
	case line == "" || line[0] == '#' || line[0] == ';' || line[0] == '{':
		return within, nil
	case line[0] == '[':
		section, _, _ := strings.Cut(line[1:], "]")
		return []string{section}, nil
	case within == nil: // all before the first section is a comment
		return nil, nil
	case line[0] == '}' && len(within) == 1:
		return nil, errors.New("closes a brace that is not open")
	case line[0] == '}':
		return within[:len(within)-1], nil
	}
	tag, value, ok := strings.Cut(line, "=")
	if !ok {
		return nil, errors.New("is neither a section nor TAG = VALUE")
	}
	// No value that Dossier uses can contain # or ;, which start a comment, or a star, which makes a setting final. So those are dropped.
	if comment := strings.IndexAny(value, "#;"); comment >= 0 {
		value = value[:comment]
	}
	path, value := slices.Concat(within, []string{strings.Trim(tag, "* \t")}), strings.TrimSpace(value)
	if value == "{" || strings.HasSuffix(line, "=") && value == "" { // the brace may be on the next line
		return path, nil
	}
	*p = append(*p, relation{path, strings.Trim(value, `"*`)})
	return within, nil
}

// libDefault is the first value of a tag in [libdefaults], which is the one that counts, or "".
func (p profile) libDefault(tag string) string {
	for _, r := range p {
		if slices.Equal(r.path, []string{"libdefaults", tag}) {
			return r.value
		}
	}
	return ""
}

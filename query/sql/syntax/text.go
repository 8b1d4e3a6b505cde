package syntax

import (
	"regexp"
	"strings"
)

// Strings, quoted names and comments, inside which nothing may be split or translated.
// DuckDB's own parser judges the outcome, so a mistake here can only make a query fail.
const quoted = `\b[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|\$\$.*?\$\$|--[^\n]*|/\*.*?\*/`

var (
	separators = regexp.MustCompile(`(?s)` + quoted + `|;`)
	comments   = regexp.MustCompile(`(?s)^(?:\s|--[^\n]*|/\*.*?\*/)*`)
	schemas    = regexp.MustCompile(`(?is)(\b(?:information_schema|system|pg_catalog)|"(?:information_schema|system|pg_catalog)")\.|` + quoted)
)

// Statements splits text at its semicolons, and leaves out the comments before each part.
func Statements(text string) (statements []string) {
	start := 0
	for _, at := range append(separators.FindAllStringIndex(text, -1), []int{len(text), len(text)}) {
		if at[0] == len(text) || text[at[0]] == ';' {
			if part := strings.TrimSpace(comments.ReplaceAllString(text[start:at[0]], "")); part != "" {
				statements = append(statements, part)
			}
			start = at[1]
		}
	}
	return statements
}

// DuckDB keeps these names for schemas of its own, so Dossier's have others.
const (
	informationSchema = "information_tables"
	SystemSchema      = "system_tables"
)

var renamed = map[string]string{"information_schema": informationSchema + ".", "system": SystemSchema + "."}

// translate gives those schemas the names that they have here. What is in pg_catalog is found without one.
func translate(text string) string {
	return schemas.ReplaceAllStringFunc(text, func(token string) string {
		if schema := schemas.FindStringSubmatch(token)[1]; schema != "" {
			return renamed[strings.Trim(strings.ToLower(schema), `"`)]
		}
		return token
	})
}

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
	postgres   = regexp.MustCompile(`(?is)('[^']*')::(?:pg_catalog\.)?regclass\b|` +
		`(\b(?:information_schema|system|pg_catalog)|"(?:information_schema|system|pg_catalog)")\.|` +
		`\boperator\(pg_catalog\.([^)\s]+)\)|\bcollate (?:pg_catalog\.)?(?:default\b|"default"|"C")|\bjsonb?_build_object\(|` +
		`'\{([^'{}]*)\}'::(?:pg_catalog\.)?(\w+\[\])|` + quoted)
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

// translate rewrites what PostgreSQL's tools send and DuckDB lacks, such as 'policy'::regclass, to what catalog.sql defines.
func translate(text string) string {
	return postgres.ReplaceAllStringFunc(text, func(token string) string {
		switch match, lower := postgres.FindStringSubmatch(token), strings.ToLower(token); {
		case match[1] != "":
			return " to_regclass(" + match[1] + ")"
		case match[2] != "":
			return renamed[strings.Trim(lower, `".`)]
		case match[3] != "":
			return match[3]
		case match[5] != "":
			return "'[" + match[4] + "]'::" + match[5]
		case strings.HasPrefix(lower, "collate"):
			return ""
		case strings.HasPrefix(lower, "json"):
			return "json_object("
		}
		return token
	})
}

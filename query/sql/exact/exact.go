// Package exact rewrites a query so that its divisions and averages of decimals do not pass through a float, as they do in DuckDB.
//
//  1. Find each formula: a tree of + - * / and averages that has a quotient in it. See formulas.go.
//  2. Ask DuckDB for the types of its operands, which a parse tree does not have. See types.go.
//  3. If all are whole numbers or decimals, and one is a decimal, write it as one fraction of 128-bit integers. See fraction.go.
//
// For example, round(premium / 12 * months, 2) becomes, but for its casts:
//
//	round((premium * 100 * months * 10 // nullif(12, 0)) * 0.001, 2)
//
// Invariants:
//   - A query without such a formula keeps its text, and any other keeps the names of its columns.
//   - A formula that outgrows 128 bits fails. It never falls back to a float.
package exact

import (
	"encoding/json"
	"regexp"
	"strings"

	"dossier/model"
	"dossier/query/sql/engine"
	"dossier/query/sql/syntax"
)

var mayDivide = regexp.MustCompile(`(?i)/|avg\b|\b(mean|median|divide)\b`)

// Rewrite takes one SELECT without parameters, which syntax.Parse has passed. The session must have the relations that it reads.
func Rewrite(s *engine.Session, text string) (string, error) {
	if !mayDivide.MatchString(text) {
		return text, nil
	}
	tree, err := parse(s, text)
	if err != nil {
		return "", err
	}
	var found findings
	found.visit(tree, place{})
	if len(found.formulas) == 0 {
		return text, nil
	}
	if err := keepNames(s, found.unnamed); err != nil {
		return "", err
	}
	rewritten, err := found.resolve(s, tree)
	if err != nil {
		// A fault of the query's own is best told in the query's own terms.
		if _, own := s.Describe(text); own != nil {
			return "", own
		}
		return "", err
	}
	if rewritten == "" {
		return text, nil
	}
	return rewritten, nil
}

// parse keeps numbers as text, unlike syntax.Parse, since DuckDB must read the tree back and some have 64 bits.
func parse(s *engine.Session, text string) (syntax.Node, error) {
	rows, err := s.Run("SELECT json_serialize_sql(" + model.QuoteText(text) + ")::VARCHAR")
	if err != nil {
		return nil, err
	}
	var parsed syntax.Node
	decoder := json.NewDecoder(strings.NewReader(rows[0][0]))
	decoder.UseNumber()
	if err := decoder.Decode(&parsed); err != nil || len(parsed.List("statements")) != 1 {
		return nil, engine.Errorf("give exactly one SELECT: %s", parsed.Text("error_message"))
	}
	return parsed.Children("statements")[0].Child("node"), nil
}

// spell gives the SQL of each query's tree.
func spell(s *engine.Session, queries ...syntax.Node) ([]string, error) {
	calls := make([]string, len(queries))
	for i, query := range queries {
		text, err := json.Marshal(object{"error": false, "statements": []any{object{"node": query}}})
		if err != nil {
			return nil, err
		}
		calls[i] = "json_deserialize_sql(" + model.QuoteText(string(text)) + ")"
	}
	rows, err := s.Run("SELECT " + strings.Join(calls, ", "))
	if err != nil {
		return nil, err
	}
	return rows[0], nil
}

// keepNames gives each expression the name that DuckDB would, which is its SQL.
func keepNames(s *engine.Session, unnamed []syntax.Node) error {
	if len(unnamed) == 0 {
		return nil
	}
	queries := make([]syntax.Node, len(unnamed))
	for i, n := range unnamed {
		queries[i] = selectOf(n)
	}
	texts, err := spell(s, queries...)
	for i, text := range texts {
		unnamed[i]["alias"] = strings.TrimPrefix(text, "SELECT ")
	}
	return err
}

package postgres

import (
	"errors"
	"strings"
	"testing"

	"dossier/query/sql/postgres/datum"
	"dossier/query/sql/postgres/pgcatalog"
	"dossier/query/sql/postgres/setting"
)

// tests/dialect checks the answers against PostgreSQL's. These tests are of the SQL that is written.

func translated(text string) (string, error) {
	catalog := &pgcatalog.Catalog{Role: "reader", Settings: setting.Defaults()}
	policy := &pgcatalog.Relation{Schema: "public", Name: "policy", SQL: "public.policy"}
	for name, t := range map[string]datum.Type{"premium": datum.Decimal(12, 2), "carrier": datum.Of(datum.Text), "seen": datum.Of(datum.Timestamptz)} {
		policy.Columns = append(policy.Columns, pgcatalog.Column{Column: datum.Column{Name: name, Type: t}, SQL: name})
	}
	catalog.Add(policy)
	statements, err := Parse(text)
	if err != nil {
		return "", err
	}
	q, err := Translate(Request{Tree: statements[0].Tree, Catalog: catalog})
	if err != nil {
		return "", err
	}
	return q.SQL, nil
}

func codeOf(err error) string {
	if e, ok := errors.AsType[*datum.Error](err); ok {
		return e.Code
	}
	return ""
}

func TestOrdinaryQueriesCallNothingInGoForEachRow(t *testing.T) {
	for _, text := range []string{
		"select carrier, count(*), sum(premium * 1.1) from policy where premium > 100 and carrier like 'A%' group by 1 order by 2 desc",
		"select date_trunc('month', seen), sum(round(premium / 12, 2)) from policy where premium / 12 > 50 group by 1",
		"select seen at time zone 'JST', floor(premium / 100) * 100 from policy a join (select carrier from policy) b using (carrier)",
	} {
		if sql, err := translated(text); err != nil || strings.Contains(sql, datum.FunctionPrefix) {
			t.Errorf("%s became %s, %v", text, sql, err)
		}
	}
}

func TestTextStaysTextAndNamesDoNotReachTheSQL(t *testing.T) {
	sql, err := translated(`with "NAME""" as (select substr('$2'') --', 1, 3) as "NAME" from policy "NAME") select * from "NAME"""`)
	if err != nil || strings.Contains(sql, "NAME") || !strings.Contains(sql, `'$2'') --'`) {
		t.Errorf("got %s, %v", sql, err)
	}
}

func TestNestedCallsDoNotGrowExponentially(t *testing.T) {
	const depth = 40
	sql, err := translated("select " + strings.Repeat("round(nullif(", depth) + "premium" + strings.Repeat(", 0) / 3, 2)", depth) + " from policy")
	if err != nil || len(sql) > 100_000 {
		t.Errorf("got %d bytes, %v", len(sql), err)
	}
}

func TestAShortQueryCannotTakeTheNodesMemory(t *testing.T) {
	long := "length('" + strings.Repeat("a", 200_000) + "') / premium"
	for _, text := range []string{
		"select " + long + " in (" + strings.Repeat("premium, ", 50_000) + "1) from policy",
		"select " + long + " from policy order by " + strings.Repeat("1, ", 50_000) + "1",
		"select " + long + " from policy group by " + strings.Repeat("1, ", 50_000) + "1",
		"select '{" + strings.Repeat("1e4000,", 100_000) + "1}'::numeric[]",
	} {
		if _, err := translated(text); codeOf(err) != datum.TooComplex {
			t.Errorf("%.40s gives %v", text[len(text)-40:], err)
		}
	}
}

func TestADeepTreeNeverReachesTheParser(t *testing.T) {
	for _, link := range []string{"+ 1", "::int", " is null", " union select 1, 2", " + case when true then 1 end", " between 1 and 2 is true", " + (1, 2)"} {
		if _, err := Parse("select 1" + strings.Repeat(link, 20_000)); codeOf(err) != datum.TooComplex {
			t.Errorf("a chain of %q gives %v", link, err)
		}
	}
	if _, err := Parse("select 1 in (" + strings.Repeat("1 + 1, ", 20_000) + "1)" + strings.Repeat(" or 1 = 2", 20_000)); err != nil {
		t.Errorf("long lists give %v", err)
	}
}

// A fault in the translator would be a panic with something other than a *datum.Error.
func TestEveryFunctionTranslatesOrRefusesAnyArguments(t *testing.T) {
	arguments := []string{"null", "'1'", "1", "premium", "premium / 3", "carrier", "seen", "array[1]", "(1, carrier)", "policy"}
	calls := append([]string{""}, arguments...)
	for _, a := range arguments {
		calls = append(calls, a+", null, 1")
		for _, b := range arguments {
			calls = append(calls, a+", "+b)
		}
	}
	for name := range overloads {
		for _, call := range calls {
			if _, err := translated(`select "` + name + `"(` + call + ") from policy"); err != nil && codeOf(err) == "" {
				t.Errorf("%s(%s) gives %v", name, call, err)
			}
		}
	}
}

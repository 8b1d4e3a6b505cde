//go:build upstream

package sources

import (
	"fmt"
	"strings"
	"testing"

	"dossier/client"
	"dossier/tests/harness"
	"dossier/tests/upstream"
)

const notedColumns = "key: [id], columns: {id: bigint, note: text}"

func TestACursorFollowsTheDataAndNotTheClock(t *testing.T) {
	db := newDatabase(t, `
CREATE TABLE copied (id int PRIMARY KEY, note text, zoned timestamptz, local timestamp, day date, stamp numeric);
INSERT INTO copied VALUES (1, 'old', '2020-01-10 12:00Z', '2020-01-10 12:00', '2020-01-10', 10),
  (2, 'wrong', '2999-01-01', 'infinity', '2999-01-01', 'NaN')`)
	bounds := map[string]string{"zoned": "2020-01-10 11:59:59+00", "local": "2020-01-10 10:59:59", "day": "2020-01-09", "stamp": "10"}
	yaml := db.source() + "tables:\n"
	for cursor := range bounds {
		yaml += fmt.Sprintf("  by_%s: {from: {source: pas, table: copied, cursor: %[1]s, overlap: 1s}, %s}\n", cursor, notedColumns)
	}
	s := start(t, yaml)
	awaitBound := func(cursor, bound string) {
		harness.Eventually(t, cursor+" has the bound "+bound, func() bool { return s.source("by_"+cursor).Position == cursor+" >= "+bound })
	}
	for cursor, bound := range bounds {
		awaitBound(cursor, bound)
	}
	db.run("UPDATE copied SET note = 'new', zoned = '2020-01-11 12:00Z', local = '2020-01-11', day = '2020-01-11', stamp = 1e9 WHERE id = 1")
	for cursor := range bounds {
		s.AwaitRows("select note from by_"+cursor+" order by id", `"new" "wrong"`)
	}

	awaitBound("stamp", "1000000000")
	db.run("UPDATE copied SET note = 'corrected', stamp = 11 WHERE id = 1")
	s.AwaitRows("select note from by_stamp order by id", `"corrected" "wrong"`)
}

func TestChangesThatACursorCannotSeeArriveWithTheNextComparison(t *testing.T) {
	db := newDatabase(t, `CREATE TABLE cover (id int PRIMARY KEY, note text, stamp int);
		INSERT INTO cover VALUES (1, 'old', 1), (2, 'old', 2), (3, 'old', 3), (9, 'top', 9)`)
	s := start(t, db.source()+"tables: {cover: {from: {source: pas, cursor: stamp, overlap: 1ms, compare_keys_every: 3s}, "+notedColumns+"}}")
	harness.Eventually(t, "there is a bound", func() bool { return s.source("cover").Position == "stamp >= 9" })
	db.run("UPDATE cover SET note = 'unstamped' WHERE id = 1; UPDATE cover SET note = 'late', stamp = 4 WHERE id = 2")
	db.run("DELETE FROM cover WHERE id = 3")
	s.AwaitRows("select note from cover order by id", `"unstamped" "late" "top"`)
	s.AwaitRows("select count(*) from history.cover", "7")
}

func TestRowLevelSecurityFailsAPullAndRemovesNothing(t *testing.T) {
	db := newDatabase(t, `
CREATE TABLE claim (id int PRIMARY KEY); INSERT INTO claim SELECT generate_series(1, 100);
CREATE ROLE guarded LOGIN PASSWORD '`+upstream.Password+`' IN ROLE pg_read_all_stats, pg_read_all_data;
CREATE VIEW own AS TABLE claim; ALTER VIEW own OWNER TO guarded;
CREATE VIEW exempt AS TABLE claim`)
	url := strings.Replace(db.server.URL(db.name), "//postgres:", "//guarded:", 1)
	s := start(t, "sources: {pas: {every: 1s, postgres: {url_file: "+secretFile(t, url)+`}}}
tables:
  claim: {from: pas}
  by_cursor: {from: {source: pas, table: claim, cursor: id}, key: [id], columns: {id: bigint}}
  keyless: {from: {source: pas, table: claim}, columns: {id: bigint}}
  own: {from: pas, key: [id], columns: {id: bigint}}
  exempt: {from: pas, key: [id], columns: {id: bigint}}`)
	guarded := strings.Fields("claim by_cursor keyless own")
	awaitCounts := func(want string) {
		for _, table := range guarded {
			s.AwaitRows("select count(*) from "+table, want)
		}
	}
	awaitCounts("100")
	db.run("ALTER TABLE claim ENABLE ROW LEVEL SECURITY; CREATE POLICY most ON claim USING (id > 1); INSERT INTO claim VALUES (101)")
	for _, table := range guarded {
		s.awaitState(table, client.ConnectorFailing, `ALTER ROLE "guarded" BYPASSRLS`)
	}
	awaitCounts("100")
	s.AwaitRows("select count(*) from exempt", "101")
	db.run(`ALTER ROLE "guarded" BYPASSRLS`)
	s.steer("pas", "resume")
	awaitCounts("101")
}

package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"dossier/model"
)

// A pull with a cursor reads only the rows at and above a bound, and the diff drops those that the table has already.
// A row shows when its transaction commits, which may be long after it got its value. So the bound must lag behind the highest value:
//
//  1. Before its snapshot, a pull reads the horizon: the time at which the oldest open transaction began.
//  2. It reads the rows from the bound up, and those whose cursor is null.
//  3. If there is a candidate for the next bound, it becomes the bound once the horizon, less the overlap, is past the time at which it was seen.
//     All transactions that could still commit a lower value have ended by then. Until then, the candidate stays.
//  4. A new candidate is the highest plausible value in the snapshot, less the overlap if it is a time.
//     It comes from the table's own values and never from a clock, since a copy of another database gets its rows late.
//  5. No bound finds a delete, or a change whose value is too low. So from time to time a pull compares all rows.
//
// For example, with a sequence as the cursor and no overlap. Transaction T takes 8 at 10:00, and commits at 10:25, after 9 has:
//
//	pull     horizon    reads             then bound    candidate
//	10:10    10:00      all, up to 9      none          9, seen at 10:10
//	10:20    10:00      all, up to 9      none          the same, since T is open
//	10:30    10:30      all, now with 8   9             9, seen at 10:30
//	10:40    10:40      from 9 up         9             9, seen at 10:40

// position is how far a table's pulls have come.
type position struct {
	// Low is the bound, or "" while all is read.
	Low string `json:"low,omitempty"`
	// Candidate is the next bound, as the table gave it at RipeningAt.
	Candidate   string    `json:"ripening,omitempty"`
	CandidateAt time.Time `json:"ripening_at,omitzero"`

	// ComparedAt is when all rows were last read. An earlier release sets Recheck to have that done at once.
	ComparedAt time.Time `json:"compared_at,omitzero"`
	Recheck    bool      `json:"recheck,omitempty"`
	// Digest stands for all rows of a table without a key.
	Digest uint64 `json:"digest,omitempty"`
}

// comparisonDue also distrusts a time far ahead, so that a clock that was once wrong does not put comparisons off.
func (at *position) comparisonDue(now time.Time, every time.Duration) bool {
	return at.Recheck || now.Sub(at.ComparedAt).Abs() >= every
}

// horizon is a time before which no open transaction began. It is zero if that is not known.
type horizon struct {
	time.Time
	unusable error
}

const horizonSQL = `
SELECT least(now(), (SELECT min(xact_start) FROM pg_stat_activity
    WHERE datname = current_database() AND application_name <> $1 AND backend_type NOT IN ('autovacuum worker', 'walsender'))),
  EXISTS (SELECT FROM pg_prepared_xacts WHERE database = current_database()),
  pg_has_role('pg_read_all_stats', 'USAGE') AND current_setting('track_activities')::boolean, pg_is_in_recovery()`

// readHorizon must come before the snapshot, so that the snapshot sees every transaction that had ended by then.
func readHorizon(ctx context.Context, conn *pgx.Conn) (h horizon, err error) {
	var prepared, sees, standby bool
	err = conn.QueryRow(ctx, horizonSQL, applicationName).Scan(&h.Time, &prepared, &sees, &standby)
	switch {
	case standby:
		h.unusable = errors.New("a standby does not show which transactions are open, so a cursor could miss rows; connect to the primary, or remove `cursor`")
	case !sees:
		h.unusable = errors.New("the role cannot see which transactions are open, so a cursor could miss rows; " +
			"run `GRANT pg_read_all_stats TO` it, and leave track_activities on")
	case prepared:
		h.Time = time.Time{} // prepared transactions do not say when they began
	}
	return h, err
}

// cursorType says in SQL how the next bound follows from a column's values.
type cursorType struct {
	// plausible is a condition on a value. It leaves out wrong ones, which would put the bound above all changes to come.
	plausible string
	// bound lowers the highest value, `top`, by what may yet come below it. The setting is the interval `overlap`.
	bound string
}

var cursorTypes = map[string]cursorType{
	"smallint": {"IS NOT NULL", "top"},
	"integer":  {"IS NOT NULL", "top"},
	"bigint":   {"IS NOT NULL", "top"},
	"numeric":  {"<> 'NaN'", "top"},
	"date":     {"<= current_date + 1", "(top - greatest(overlap, '1 day'))::date"},
	// Local time is up to 14 hours ahead of UTC, and goes back an hour each autumn.
	"timestamp without time zone": {"<= localtimestamp + '14h'", "top - overlap - interval '1h'"},
	"timestamp with time zone":    {"<= now()", "top - overlap"},
}

func (r *Relation) cursor(from *model.SourceTable) (*Column, error) {
	c := r.column(from.Cursor)
	if c == nil {
		return nil, fmt.Errorf("its cursor: %w", r.lacks(from.Cursor))
	}
	if _, ok := cursorTypes[c.Type]; !ok {
		return nil, fmt.Errorf("its cursor %s is %s; choose a timestamp, date or number that grows with each change", c.Name, c.Type)
	}
	return c, nil
}

func (at *position) where(cursor *Column) string {
	if at.Low == "" {
		return ""
	}
	where := " WHERE " + model.QuoteName(cursor.Name) + " >= " + model.QuoteText(at.Low)
	if !cursor.Required {
		where += " OR " + model.QuoteName(cursor.Name) + " IS NULL"
	}
	return where
}

// advance moves the bound, inside the snapshot that has just been read.
func (at *position) advance(ctx context.Context, conn *pgx.Conn, r *Relation, cursor *Column, h horizon, overlap time.Duration) error {
	if h.IsZero() {
		return nil
	}
	if at.Candidate != "" {
		if !h.Add(-overlap).After(at.CandidateAt) {
			return nil
		}
		at.Low = at.Candidate
	}
	kind, name := cursorTypes[cursor.Type], model.QuoteName(cursor.Name)
	top := fmt.Sprintf("SELECT max(%s) FROM %s WHERE %[1]s %[3]s", name, r.Quoted(), kind.plausible)
	if at.Low != "" {
		// The first query is the cheap one. The second brings down a bound that lies above all values.
		top = fmt.Sprintf("coalesce((%s AND %s >= %s), (%[1]s))", top, name, model.QuoteText(at.Low))
	}
	query := fmt.Sprintf("SELECT coalesce((%s)::text, ''), clock_timestamp() FROM (SELECT (%s), interval '%d microseconds') given (top, overlap)",
		kind.bound, top, overlap.Microseconds())
	return conn.QueryRow(ctx, query).Scan(&at.Candidate, &at.CandidateAt)
}

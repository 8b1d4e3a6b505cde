package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"dossier/ingest/source"
	"dossier/model"
)

// horizon is a time before which no open transaction began; see source.PullPosition. It is zero if that is not known.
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

func where(cursor *Column, low string) string {
	if low == "" {
		return ""
	}
	where := " WHERE " + model.QuoteName(cursor.Name) + " >= " + model.QuoteText(low)
	if !cursor.Required {
		where += " OR " + model.QuoteName(cursor.Name) + " IS NULL"
	}
	return where
}

// advance moves the bound, inside the snapshot that has just been read.
func advance(ctx context.Context, at *source.PullPosition, conn *pgx.Conn, r *Relation, cursor *Column, h horizon, overlap time.Duration) error {
	if h.IsZero() || !at.Ripen(h.Time, overlap) {
		return nil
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

package format

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strconv"

	"dossier/model"
)

// withoutFooter leaves out a file's last rows.
func withoutFooter(next recordSource, rows int) recordSource {
	if rows == 0 {
		return next
	}
	type record struct {
		cells []Cell
		line  int64
		err   error
	}
	var ahead []record
	return func() ([]Cell, int64, error) {
		for len(ahead) <= rows {
			cells, line, err := next()
			if err != nil && !errors.As(err, new(*BadRecord)) {
				return nil, line, err
			}
			ahead = append(ahead, record{cloneCells(cells), line, err})
		}
		first := ahead[0]
		ahead = ahead[1:]
		return first.cells, first.line, first.err
	}
}

var (
	// sqlcmd, SQL*Plus and Db2's command line underline the header. They and psql end with a count.
	underline = regexp.MustCompile(`^\s*-[-+ ]*$`)
	rowCount  = regexp.MustCompile(`^\s*(?:\((\d+) rows?(?: affected)?\)|(\d+) (?:rows?|record\(s\)) selected\.)\s*$`)
	noteStart = regexp.MustCompile(
		`(?i)^\s*(\*+\s*\w|©|\(c\) |(notes?|n\.?b\.?|source|key|legend) ?:|\pL+: +\pL|(copyright|confidential|generated|prepared|printed|` +
			`produced|exported) \w|page \d+|end of (report|file|data))`,
	)
)

// withoutTrimmings takes out what reports put around their rows. It passes over what can be nothing else, and asks about a note.
//
// A note has only its first cell. That may also be a row with a key and nothing more, so it counts as a note only if it starts like one,
// or if it has several words, follows an empty row, and no row before it was so bare.
func withoutTrimmings(next recordSource, header *Header, f model.Format) recordSource {
	var rows int64
	lastLine, hadBareRow, inNotes := header.Line, false, false
	return func() ([]Cell, int64, error) {
		for {
			cells, line, err := next()
			afterGap := line > lastLine+1
			lastLine = line
			if err != nil {
				rows++
				return cells, line, err
			}
			if len(cells[0].Text) > 0 && cells[0].Text[0] <= '-' && isUnderline(cells, header) {
				continue
			}
			isLongNote := afterGap && rows > 0 && noteStart.Match(cells[0].Text) && countFilled(cells) < min(3, len(header.Names))
			if !isLongNote && ((len(cells) > 1 && cells[1].filled()) || !cells[0].filled() || countFilled(cells) > 1) {
				rows, inNotes = rows+1, false
				return cells, line, nil
			}
			text := cells[0].Text
			if count := rowCount.FindSubmatch(text); count != nil {
				if stated, _ := strconv.ParseInt(string(count[1])+string(count[2]), 10, 64); stated > rows {
					return nil, line, problem(line, "this line counts %d rows, and the file has %d; export it and send it again", stated, rows)
				}
				continue
			}
			inNotes = inNotes || noteStart.Match(text) || (afterGap && rows > 0 && !hadBareRow && bytes.Contains(bytes.TrimSpace(text), []byte(" ")))
			switch {
			case !inNotes || len(header.Names) < 2 || f.Notes == model.KeepRows:
				rows, hadBareRow = rows+1, true
				return cells, line, nil
			case f.Notes != model.SkipRows:
				return nil, line, problem(line, "this looks like a note below the table, or a heading within it, and not a row; "+
					"remove it, or set the table's format.notes to skip, or to keep if it is a row")
			}
		}
	}
}

// isUnderline wants more than a dash in each field, which people also write for no value.
func isUnderline(cells []Cell, header *Header) bool {
	return !slices.ContainsFunc(cells, func(c Cell) bool { return !underline.Match(c.Text) }) &&
		slices.ContainsFunc(cells, func(c Cell) bool { return len(c.Text) > 1 }) && len(cells) <= len(header.Names)
}

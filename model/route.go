package model

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// CorrectionsSuffix ends the name of a file of quarantined rows, which is read by column names whatever the table's format.
const CorrectionsSuffix = ".corrections.csv"

var (
	wrapping = regexp.MustCompile(`(?i)\.(gz|gzip|zst|zstd|zip|tar|tgz|pgp|gpg|asc)$`)
	archive  = regexp.MustCompile(`(?i)\.(zip|tar|tgz|pgp|gpg|asc)(\.|$)`)
	// What may follow a table's name in a file's: a separator and a digit, then anything, or just an extension.
	afterTableName = regexp.MustCompile(`^([-_. ]\d.*|\.[a-z0-9]+)?$`)
	patternPiece   = regexp.MustCompile(`(?s)\{[^{}]*\}|\[[^\]]+\]|\\.|.`)
	// A browser or a person who saves the file twice adds to its name.
	correctionsName = regexp.MustCompile(`(?:_(\d+))?\.corrections(?: ?\(\d+\)|[ _-]+copy|[ _-]\d{1,2})*\.(?:csv|xlsx)$`)
	packedTime      = regexp.MustCompile(`(?i)^(\d{4})[-_.]?(\d\d)[-_.]?(\d\d)(?:[-_T ]?(\d\d)[-_.:]?(\d\d)[-_.:]?(\d\d)?(Z?))?$`)
)

// layers gives a file's name without its folder, and then without each ending such as .gz.
func layers(name string) []string {
	names := []string{strings.TrimSpace(path.Base(name))}
	for wrapping.MatchString(names[len(names)-1]) {
		names = append(names, wrapping.ReplaceAllString(names[len(names)-1], ""))
	}
	return names
}

// Unpacked is a file's name, folded, without its folder and endings such as .gz.
func Unpacked(name string) string {
	names := layers(name)
	return Fold(names[len(names)-1])
}

// IsCorrections reports whether the name is that of a file of quarantined rows.
func IsCorrections(name string) bool { return correctionsName.MatchString(Unpacked(name)) }

// CorrectionsName is the name under which a delivery's rows in quarantine are downloaded.
func CorrectionsName(table string, delivery uint64) string {
	return fmt.Sprintf("%s_%d%s", table, delivery, CorrectionsSuffix)
}

// CorrectedDelivery is the delivery that such a name has in it, or 0.
func CorrectedDelivery(name string) uint64 {
	match := append(correctionsName.FindStringSubmatch(Unpacked(name)), "", "")
	id, _ := strconv.ParseUint(match[1], 10, 64) // no number is no delivery
	return id
}

// MayHoldFiles reports whether the name is like an archive's, which needs no table since its members have theirs.
func MayHoldFiles(name string) bool { return archive.MatchString(name) }

// What a {column} in a pattern matches. Types that have a shape let it stand next to a * or another.
var shapes = map[Kind]string{
	Bigint:      `\d+`,
	Date:        `\d{4}[-_.]?\d\d[-_.]?\d\d|\d\d[-.]\d\d[-.]\d{4}`,
	Timestamp:   `\d{4}[-_.]?\d\d[-_.]?\d\d(?:[-_T ]?\d\d[-_.:]?\d\d(?:[-_.:]?\d\d)?)?`,
	Timestamptz: `\d{4}[-_.]?\d\d[-_.]?\d\d(?:[-_T ]?\d\d[-_.:]?\d\d(?:[-_.:]?\d\d)?Z?)?`,
}

// Pattern compiles Files, with a group for each column that it names.
func (f Mapping) Pattern() (compiled *regexp.Regexp, named []*Column, err error) {
	expression := "(?is)^"
	for _, piece := range patternPiece.FindAllString(strings.TrimSpace(f.Files), -1) {
		switch {
		case piece == "*":
			expression += ".*"
		case piece == "?":
			expression += "."
		case piece[0] == '[':
			expression += piece
		case piece[0] == '{':
			column := f.Table.Column(strings.Trim(piece, "{}"))
			if column == nil || column.Drop {
				return nil, nil, fmt.Errorf("%s names no column of the table; declare the column that it fills", piece)
			}
			expression, named = expression+"("+cmp.Or(shapes[column.Type.Kind], ".+?")+")", append(named, column)
		default:
			expression += regexp.QuoteMeta(strings.TrimPrefix(piece, `\`))
		}
	}
	if compiled, err = regexp.Compile(expression + "$"); err != nil {
		return nil, nil, fmt.Errorf("%q is not a pattern; use *, ?, [a-z] and {column}", f.Files)
	}
	return compiled, named, nil
}

// Match gives the values that a file's name has for columns, or nil if it does not match the pattern.
func (f Mapping) Match(fileName string) map[*Column]string {
	if f.Files == "" {
		return nil
	}
	pattern, named, _ := f.Pattern() // the check has passed it
	for _, name := range layers(fileName) {
		match := pattern.FindStringSubmatch(name)
		if match == nil {
			continue
		}
		values := map[*Column]string{}
		for i, column := range named {
			values[column] = match[i+1]
			if t := packedTime.FindStringSubmatch(match[i+1]); t != nil && column.Type.Kind != Bigint && shapes[column.Type.Kind] != "" && t[2] <= "12" {
				values[column] = fmt.Sprintf("%s-%s-%sT%s:%s:%s%s", t[1], t[2], t[3], cmp.Or(t[4], "00"), cmp.Or(t[5], "00"), cmp.Or(t[6], "00"), t[7])
			}
		}
		return values
	}
	return nil
}

// RouteError says why a file has no table.
type RouteError struct {
	Detail string
	// Unknown says that nothing matched at all. Forbidden says that the sender may not feed the table.
	Unknown, Forbidden bool
}

func (e *RouteError) Error() string { return e.Detail }

// Route finds the table for a sender's file: the one named, or else by the file's name. The error is a *RouteError.
func (m *Model) Route(sender, tableName, fileName string) (Mapping, error) {
	plain := Unpacked(fileName)
	// Senders may go on using a table's former name, unless another table has taken it.
	names := func(t *Table) []string {
		if t.Was != "" && m.Table(t.Was) == nil {
			return []string{t.Name, t.Was}
		}
		return []string{t.Name}
	}
	byName := func(f Mapping) bool { return ContainsName(names(f.Table), tableName) }
	byPattern := func(f Mapping) bool { return f.Match(fileName) != nil && !IsCorrections(fileName) }
	byStem := func(f Mapping) bool {
		return slices.ContainsFunc(names(f.Table), func(name string) bool {
			rest, found := strings.CutPrefix(plain, Fold(name))
			return found && afterTableName.MatchString(rest)
		})
	}
	rules := []func(Mapping) bool{byPattern, byStem}
	if tableName != "" {
		rules = []func(Mapping) bool{byName}
	}
	var own, others []Mapping
	for _, t := range m.Tables {
		if feed, allowed := m.Mapping(sender, t); allowed {
			own = append(own, feed)
		} else {
			others = append(others, feed)
		}
	}
	for _, matches := range rules {
		switch found := slices.DeleteFunc(slices.Clone(own), func(f Mapping) bool { return !matches(f) }); {
		case len(found) == 1 && found[0].Table.From != nil:
			return Mapping{}, &RouteError{Detail: fmt.Sprintf("table %s comes from source %s, and takes no files; change the row there, or load %s into a table of its own",
				found[0].Table.Name, found[0].Table.From.SourceName, fileName)}
		case len(found) == 1:
			return found[0], nil
		case len(found) > 1:
			return Mapping{}, &RouteError{Detail: fmt.Sprintf("%s matches tables %s; name its table, or give the tables `files` patterns that do not overlap", fileName, listed(found, " and "))}
		}
	}
	switch {
	case slices.ContainsFunc(others, func(f Mapping) bool {
		return slices.ContainsFunc(rules, func(matches func(Mapping) bool) bool { return matches(f) })
	}):
		return Mapping{}, &RouteError{Forbidden: true, Detail: fmt.Sprintf("%s is for a table that sender %s may not feed; it may feed %s", fileName, sender, listed(own, ", "))}
	case sender != "":
		return Mapping{}, &RouteError{Unknown: true, Detail: fmt.Sprintf("%s matches none of the tables of sender %s; name it after one of %s", fileName, sender, listed(own, ", "))}
	case tableName != "":
		return Mapping{}, &RouteError{Unknown: true, Detail: fmt.Sprintf("the model has no table %q; %s", tableName, Suggest(tableName, m.TableNames()))}
	}
	return Mapping{}, &RouteError{Unknown: true, Detail: fileName + " matches no table; call it TABLE.csv or TABLE_2026-01-31.csv, give a table a `files` pattern, or name its table when you send it"}
}

func listed(feeds []Mapping, separator string) string {
	var names []string
	for _, f := range feeds {
		names = append(names, f.Table.Name)
		if f.Files != "" {
			names[len(names)-1] += " (" + f.Files + ")"
		}
	}
	return strings.Join(names, separator)
}

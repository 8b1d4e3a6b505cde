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

// unwrappedNames lists a file's names as each wrapping comes off. For in/a.csv.gz.pgp they are a.csv.gz.pgp, a.csv.gz and a.csv.
func unwrappedNames(name string) []string {
	names := []string{strings.TrimSpace(path.Base(name))}
	for wrapping.MatchString(names[len(names)-1]) {
		names = append(names, wrapping.ReplaceAllString(names[len(names)-1], ""))
	}
	return names
}

// Unpacked is a file's name, folded, without its folder and endings such as .gz.
func Unpacked(name string) string {
	names := unwrappedNames(name)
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

// placeholderShapes says what a {column} in a pattern matches, by its type. A fixed shape lets it stand right next to a * or another column.
var placeholderShapes = map[Kind]string{
	Bigint:      `\d+`,
	Date:        `\d{4}[-_.]?\d\d[-_.]?\d\d|\d\d[-.]\d\d[-.]\d{4}`,
	Timestamp:   `\d{4}[-_.]?\d\d[-_.]?\d\d(?:[-_T ]?\d\d[-_.:]?\d\d(?:[-_.:]?\d\d)?)?`,
	Timestamptz: `\d{4}[-_.]?\d\d[-_.]?\d\d(?:[-_T ]?\d\d[-_.:]?\d\d(?:[-_.:]?\d\d)?Z?)?`,
}

// Pattern compiles Files, with a group for each column that it names.
func (m Mapping) Pattern() (compiled *regexp.Regexp, named []*Column, err error) {
	expression := "(?is)^"
	for _, piece := range patternPiece.FindAllString(strings.TrimSpace(m.Files), -1) {
		switch {
		case piece == "*":
			expression += ".*"
		case piece == "?":
			expression += "."
		case piece[0] == '[':
			expression += piece
		case piece[0] == '{':
			column := m.Table.Column(strings.Trim(piece, "{}"))
			if column == nil || column.Drop {
				return nil, nil, fmt.Errorf("%s names no column of the table; declare the column that it fills", piece)
			}
			expression += "(" + cmp.Or(placeholderShapes[column.Type.Kind], ".+?") + ")"
			named = append(named, column)
		default:
			expression += regexp.QuoteMeta(strings.TrimPrefix(piece, `\`))
		}
	}
	if compiled, err = regexp.Compile(expression + "$"); err != nil {
		return nil, nil, fmt.Errorf("%q is not a pattern; use *, ?, [a-z] and {column}", m.Files)
	}
	return compiled, named, nil
}

// Match gives the values that a file's name has for columns, or nil if it does not match the pattern.
func (m Mapping) Match(fileName string) map[*Column]string {
	if m.Files == "" {
		return nil
	}
	pattern, named, _ := m.Pattern() // the check has passed it
	for _, name := range unwrappedNames(fileName) {
		match := pattern.FindStringSubmatch(name)
		if match == nil {
			continue
		}
		values := map[*Column]string{}
		for i, column := range named {
			values[column] = match[i+1]
			if t := packedTime.FindStringSubmatch(match[i+1]); t != nil && column.Type.IsTime() && t[2] <= "12" {
				values[column] = fmt.Sprintf("%s-%s-%sT%s:%s:%s%s", t[1], t[2], t[3], cmp.Or(t[4], "00"), cmp.Or(t[5], "00"), cmp.Or(t[6], "00"), t[7])
			}
		}
		return values
	}
	return nil
}

// MatchPath is Match for a member of an archive, which may have its values from the archive's name.
func (m Mapping) MatchPath(name string) (values map[*Column]string) {
	for ; values == nil && name != "." && name != "/"; name = path.Dir(name) {
		values = m.Match(name)
	}
	return values
}

// RouteError says why a file has no table.
type RouteError struct {
	Detail string
	// Unknown says that nothing matched at all. Forbidden says that the table is not among the sender's.
	Unknown, Forbidden bool
}

func (e *RouteError) Error() string { return e.Detail }

// TablesFor lists the tables that a file goes to, given its Route. That is several only if they share its pattern and no table was named.
func (m *Model) TablesFor(sender string, route Mapping, named bool, fileName string) []*Table {
	if named || IsCorrections(fileName) || route.MatchPath(fileName) == nil {
		return []*Table{route.Table}
	}
	return m.Sharers(sender, route)
}

// Route finds the first mapping for a sender's file. The error is a *RouteError.
//
// If tableName is given, that decides. Otherwise the first of these rules that matches any of the sender's tables must match only one,
// or only tables with the very same pattern:
//
//  1. The file's name matches the table's `files` pattern, as CL_march.csv matches CL_*.csv.
//  2. The file is named after the table, as are claim.csv and claim_2026-01-31.csv.gz, but not claim_notes.csv.
func (m *Model) Route(sender, tableName, fileName string) (Mapping, error) {
	plain := Unpacked(fileName)
	// Senders may go on using a table's former name, unless another table has taken it.
	names := func(t *Table) []string {
		if t.Was != "" && m.Table(t.Was) == nil {
			return []string{t.Name, t.Was}
		}
		return []string{t.Name}
	}
	byName := func(mapping Mapping) bool { return ContainsName(names(mapping.Table), tableName) }
	byPattern := func(mapping Mapping) bool { return mapping.Match(fileName) != nil && !IsCorrections(fileName) }
	byStem := func(mapping Mapping) bool {
		return slices.ContainsFunc(names(mapping.Table), func(name string) bool {
			rest, found := strings.CutPrefix(plain, Fold(name))
			return found && afterTableName.MatchString(rest)
		})
	}
	rules := []func(Mapping) bool{byPattern, byStem}
	if tableName != "" {
		rules = []func(Mapping) bool{byName}
	}
	// A model may have thousands of tables, so only those are looked at closely that have a pattern or a name like the file's.
	patterned, start := m.Sender(sender).tablesWithPatterns(), Fold(cmp.Or(tableName, plain))
	own, others := m.mappingsOf(sender, func(t *Table) bool {
		name := Fold(t.Name)
		return strings.HasPrefix(start, name) || t.Was != "" || (tableName == "" && (t.Files != "" || patterned[name]))
	})
	for _, matches := range rules {
		found := slices.DeleteFunc(slices.Clone(own), func(mapping Mapping) bool { return !matches(mapping) })
		goesElsewhere := func(mapping Mapping) bool {
			return !slices.Contains(m.TablesFor(sender, found[0], tableName != "", fileName), mapping.Table)
		}
		switch {
		case len(found) == 0:
		case found[0].Table.From != nil && sender == "":
			t := found[0].Table
			return Mapping{}, &RouteError{Detail: fmt.Sprintf(
				"table %s comes from source %s, and takes no files; change the row there, or load %s into a table of its own",
				t.Name, t.From.SourceName, fileName)}
		case !slices.ContainsFunc(found, goesElsewhere):
			if fitting := m.MappingsFor(sender, found[0].Table, fileName); tableName != "" {
				return fitting[0], nil
			}
			return found[0], nil
		default:
			return Mapping{}, &RouteError{Detail: fmt.Sprintf("%s matches tables %s; name its table, or give the tables `files` patterns that do not overlap, "+
				"or the very same pattern if they are to share the file",
				fileName, describeMappings(found, " and "))}
		}
	}
	forbidden := slices.ContainsFunc(others, func(mapping Mapping) bool {
		return slices.ContainsFunc(rules, func(matches func(Mapping) bool) bool { return matches(mapping) })
	})
	err := &RouteError{Forbidden: forbidden, Unknown: !forbidden}
	if sender != "" {
		own, _ = m.mappingsOf(sender, func(*Table) bool { return true })
	}
	switch {
	case forbidden:
		err.Detail = fmt.Sprintf("%s is for a table that sender %s may not feed; it may feed %s", fileName, sender, describeMappings(own, ", "))
	case sender != "":
		err.Detail = fmt.Sprintf("%s matches none of the tables of sender %s; name it after one of %s", fileName, sender, describeMappings(own, ", "))
	case tableName != "":
		err.Detail = fmt.Sprintf("the model has no table %q; %s", tableName, Suggest(tableName, m.TableNames()))
	default:
		err.Detail = fileName + " matches no table; call it TABLE.csv or TABLE_2026-01-31.csv, " +
			"give a table a `files` pattern, or name its table when you send it"
	}
	return Mapping{}, err
}

// mappingsOf lists those of some tables: the sender's own, and those of the tables that it may not feed.
func (m *Model) mappingsOf(sender string, wanted func(*Table) bool) (own, others []Mapping) {
	for _, t := range m.Tables {
		if !wanted(t) {
			continue
		}
		if mappings, allowed := m.Mappings(sender, t); allowed {
			own = append(own, mappings...)
		} else {
			others = append(others, mappings...)
		}
	}
	return own, others
}

// tablesWithPatterns has the folded names of the tables that the sender, which may be nil, gives patterns of its own.
func (s *Sender) tablesWithPatterns() map[string]bool {
	names := map[string]bool{}
	for i := 0; s != nil && i < len(s.Tables); i++ {
		if s.Tables[i].Files != "" {
			names[Fold(s.Tables[i].Table)] = true
		}
	}
	return names
}

func describeMappings(mappings []Mapping, separator string) string {
	var names []string
	for _, mapping := range mappings {
		names = append(names, mapping.Table.Name)
		if mapping.Files != "" {
			names[len(names)-1] += " (" + mapping.Files + ")"
		}
	}
	return strings.Join(names, separator)
}

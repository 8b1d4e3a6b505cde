package lookup

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"dossier/model"
	"dossier/model/access"
	"dossier/query/search"
)

// pastAll is above every term, since no UTF-8 has that byte.
const pastAll = "\xff"

// condition holds for a document that has a term of its list from `from` up to but not including `before`. Every kind of search is one:
//
//	surname=sil                      "sil" to "sil\xff"
//	broker.is=BR1                    "br1" to "br1\x01"
//	premium.from=9&premium.before=10 the typed terms of 9 and 10
type condition struct {
	list         search.List
	from, before string
	// narrowness is a guess at how few entries it has.
	narrowness int
}

// firstMatch is the lowest entry by which a document, as the caller sees it, meets the condition, or "".
func (c condition) firstMatch(shown Document) (first string) {
	for _, term := range c.list.TermsIn(shown.Body) {
		if entry := c.list.Entry(term, shown.Key); c.from <= term && term < c.before && (first == "" || entry < first) {
			first = entry
		}
	}
	return first
}

// conditions reads a search's parameters. The first condition is the one whose entries to scan.
func (r Request) conditions(d *model.Document, parameters map[string]string) ([]condition, error) {
	var conditions []condition
	ranges := map[string]int{} // by field, since one value must meet both bounds
	for _, parameter := range slices.Sorted(maps.Keys(parameters)) {
		name, operator, _ := strings.Cut(parameter, ".")
		c, err := r.condition(d, name, model.Fold(operator), parameters[parameter])
		if err != nil {
			return nil, err
		}
		if isBound := c.from == "" || c.before == pastAll; !isBound {
			conditions = append(conditions, c)
		} else if i, found := ranges[c.list.Field.Name]; found {
			both := &conditions[i]
			both.from, both.before = max(both.from, c.from), min(both.before, c.before)
			both.narrowness = narrownessOfRange
			if both.from > both.before {
				return nil, refuse(BadKey, "%s.from is above %[1]s.before, so nothing can match; swap them", name)
			}
		} else {
			ranges[c.list.Field.Name] = len(conditions)
			conditions = append(conditions, c)
		}
	}
	slices.SortStableFunc(conditions, func(a, b condition) int { return cmp.Compare(b.narrowness, a.narrowness) })
	return conditions, nil
}

// A range with both bounds counts as a prefix of this many bytes.
const narrownessOfRange = 3

func (r Request) condition(d *model.Document, name, operator, text string) (c condition, err error) {
	if c.list, err = r.listFor(d, name, operator != ""); err != nil {
		return c, err
	}
	name = c.list.Field.Name
	text = strings.TrimSpace(text)
	if c.list.Type.Kind == model.Timestamptz && strings.Contains(text, "T") {
		text = strings.ReplaceAll(text, " ", "+") // an offset's plus sign arrives as a space unless the caller escaped it
	}
	term, err := c.list.Term(text)
	day, dayErr := time.Parse(time.DateOnly, text)
	switch {
	case !slices.Contains([]string{"", "is", "from", "before"}, operator):
		return c, refuse(BadKey, "%s.%s is no kind of search; use %[1]s for the start of a value, %[1]s.is for a whole one, "+
			"or %[1]s.from and %[1]s.before for a range", name, operator)
	case err != nil:
		return c, refuse(BadKey, "%s is %s, and what was given for %[1]s.%[3]s is not; write it as documents show it", name, c.list.Type, operator)
	case text == "" || term == "":
		return c, refuse(BadKey, "give %s a value, or the start of one", name)
	case operator == "is" && c.list.Type.IsTime() && dayErr == nil: // for a timestamp too, a day means all of it
		next, err := c.list.Term(day.AddDate(0, 0, 1).Format(time.DateOnly))
		if err != nil {
			next = term + pastAll // it is the last day that there is
		}
		c.from, c.before, c.narrowness = term, next, math.MaxInt
	case operator == "is":
		c.from, c.before, c.narrowness = term, term+"\x01", math.MaxInt
	case operator == "from":
		c.from, c.before = term, pastAll
	case operator == "before":
		c.before = term
	case !canStart(c.list.Type, term):
		// An empty answer would pass for "there are none".
		return c, refuse(BadKey, "%s is %s, and no such value starts like that; write it as documents show it, or for a range use %[1]s.from and %[1]s.before",
			name, c.list.Type)
	default:
		c.from, c.before, c.narrowness = term, term+pastAll, len(term)
	}
	return c, nil
}

var (
	startOfNumber = regexp.MustCompile(`^-?\d*(\.\d*)?(e[-+]?\d*)?$`)
	startOfTime   = regexp.MustCompile(`^\d{0,4}$|^\d{4}-\d{0,2}$|^\d{4}-\d\d-\d{0,2}$|^\d{4}-\d\d-\d\dt[\d:.]*z?$`)
)

// canStart reports whether documents can show a value of the type that starts with a folded text.
func canStart(t model.Type, prefix string) bool {
	startsOneOf := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, prefix) })
	}
	switch {
	case t.Kind == model.Text:
		return true
	case t.Kind == model.Boolean:
		return startsOneOf("true", "false")
	case t.IsTime():
		return startOfTime.MatchString(prefix)
	}
	return startOfNumber.MatchString(prefix) || (t.Kind == model.Double && startsOneOf("nan", "infinity", "-infinity"))
}

// listFor checks that the role may search by a field, and that its entries are complete. Whole values and ranges go by the field's type.
func (r Request) listFor(d *model.Document, name string, byType bool) (search.List, error) {
	field, found := d.SearchField(name)
	if !found {
		var names []string
		for _, f := range d.Find {
			names = append(names, f.Name)
		}
		return search.List{}, refuse(BadKey, "document %s has no `find` field %q; %s", d.Name, name, model.Suggest(name, names))
	}
	place, column := d.At(field.Path)
	list := search.List{Field: field, Type: column.Type, Form: search.TextForm(r.SearchFormat)}
	if byType && column.Type.Kind != model.Text {
		list.Form = search.Typed
	}
	if !r.Access.PII && (!r.Rules.Shows(place.Table, column) || r.Rules.masksWhole(place)) {
		return list, refuse(Forbidden, "%s is PII, so searching by it would reveal it; use a role that may see PII", field.Name)
	}
	if !r.isComplete(d.Name, list) {
		return list, refuse(NotBuilt, "the index for %s is being built; try again shortly, and see `dossier jobs`", field.Name)
	}
	return list, nil
}

// isComplete reports whether the last full build has written the list. Typed terms differ with the field's type.
func (r Request) isComplete(document string, list search.List) bool {
	if r.SearchModel == nil || r.SearchModel.Document(document) == nil {
		return false
	}
	written := search.ListsOf(r.SearchModel.Document(document), []int{r.SearchFormat})
	return slices.ContainsFunc(written, func(other search.List) bool {
		return other.Field.Equal(list.Field) && other.Form == list.Form && (list.Form != search.Typed || other.Type == list.Type)
	})
}

// masksWhole reports whether a caller without PII gets null for the place, or for one above it.
func (r *Rules) masksWhole(p *model.Place) bool {
	return p.Parent != nil && (access.RevealsPII(p, r.Shows) || r.masksWhole(p.Parent))
}

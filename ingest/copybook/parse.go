package copybook

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// MaxBytes is the largest copybook. Its depth needs no limit of its own, since COBOL has only 49 levels.
const MaxBytes = 1 << 20

const (
	deepestLevel   = 49
	renamesLevel   = 66
	loneLevel      = 77
	constantLevel  = 78
	conditionLevel = 88
)

var usages = map[string]Usage{
	"DISPLAY": Display, "DISPLAY-1": Display, "NATIONAL": Display, "COMP-3": Packed, "PACKED-DECIMAL": Packed, "COMP-6": UnsignedPacked,
	"COMP": Binary, "COMP-4": Binary, "BINARY": Binary, "COMP-5": Native, "COMP-X": Compact,
	"COMP-1": shortFloat, "COMP-2": longFloat, "POINTER": pointer, "INDEX": pointer,
}

// These words change nothing in how a record is stored.
var idleWords = []string{
	"IS", "ARE", "USAGE", "SIGN", "TRAILING", "CHARACTER", "TIMES", "JUST", "JUSTIFIED", "RIGHT", "LEFT",
	"BLANK", "WHEN", "ZERO", "ZEROS", "ZEROES", "GLOBAL", "EXTERNAL",
}

var clauseWords = []string{
	"PIC",
	"PICTURE",
	"REDEFINES",
	"OCCURS",
	"DEPENDING",
	"ASCENDING",
	"DESCENDING",
	"INDEXED",
	"VALUE",
	"VALUES",
	"LEADING",
	"SEPARATE",
	"SYNC",
	"SYNCHRONIZED",
}

func usageOf(t token) (Usage, bool) {
	usage, known := usages[strings.Replace(t.text, "COMPUTATIONAL", "COMP", 1)]
	return usage, known && !t.isLiteral
}

func startsClause(t token) bool {
	_, isUsage := usageOf(t)
	return isUsage || t.is(clauseWords...) || t.is(idleWords...)
}

// Parse gives the copybook's records, which are its items of level 01. If it has none, its items are one record without a name.
func Parse(text string) ([]*Item, error) {
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("it is larger than %d bytes; keep only the records of one file in it", MaxBytes)
	}
	top := &Item{}
	p := parser{open: []*Item{top}, named: map[*Item]map[string]*Item{}}
	for tokens := tokenize(text); len(tokens) > 0; {
		end := slices.IndexFunc(tokens, func(t token) bool { return t.is(".") })
		if end < 0 {
			return nil, fmt.Errorf("line %d: the entry has no period at its end; in the fixed format, it must come by column 72", tokens[0].line)
		}
		p.rest = tokens[:end]
		if err := p.entry(); err != nil {
			return nil, fmt.Errorf("line %d: %w", tokens[0].line, err)
		}
		tokens = tokens[end+1:]
	}
	if top.Children == nil {
		return nil, errors.New("it describes no record")
	}
	if err := settle(top); err != nil || top.Children[0].level > 1 {
		return []*Item{top}, err
	}
	return top.Children, nil
}

func settle(i *Item) error {
	if i.Children == nil {
		if err := i.settleField(); err != nil {
			return fmt.Errorf("line %d: %w", i.Line, err)
		}
	} else if i.characters > 0 {
		return fmt.Errorf("line %d: %s has both a PICTURE and items below it", i.Line, i.Name)
	}
	for _, child := range i.Children {
		if err := settle(child); err != nil {
			return err
		}
	}
	return nil
}

type parser struct {
	// rest is what remains of the entry in hand.
	rest []token
	// open has the last item and all that enclose it, and named has each group's items by name.
	open  []*Item
	named map[*Item]map[string]*Item
}

// next skips the words given, which are optional. At the entry's end it gives an empty token.
func (p *parser) next(optional ...string) (t token) {
	for len(p.rest) > 0 {
		t, p.rest = p.rest[0], p.rest[1:]
		if !t.is(optional...) {
			return t
		}
	}
	return token{}
}

func (p *parser) peek(words ...string) bool { return len(p.rest) > 0 && p.rest[0].is(words...) }

// operands takes all up to the next clause.
func (p *parser) operands() (tokens []token) {
	for len(p.rest) > 0 && (!startsClause(p.rest[0]) || p.peek("IS", "ARE", "ZERO", "ZEROS", "ZEROES")) {
		tokens = append(tokens, p.next())
	}
	return tokens
}

func (p *parser) entry() error {
	first := p.next()
	level, _ := strconv.Atoi(first.text)
	switch {
	case first == token{}, first.is("FD"), level == renamesLevel, level == loneLevel, level == constantLevel:
		return nil
	case first.is("COPY"):
		return errors.New("it copies another copybook; put that one's text in place of the COPY")
	case level == conditionLevel:
		last, name := p.open[len(p.open)-1], p.next().text
		p.next()
		last.Conditions = append(last.Conditions, Condition{name, p.literals()})
		return nil
	case level < 1 || level > deepestLevel:
		return fmt.Errorf("%.40q is not a level number; give only the description of the records", first.text)
	}
	for p.open[len(p.open)-1].level >= level {
		p.open = p.open[:len(p.open)-1]
	}
	parent := p.open[len(p.open)-1]
	item := &Item{Line: first.line, level: level, Usage: parent.Usage, signLeads: parent.signLeads, signApart: parent.signApart}
	if len(p.rest) > 0 && !startsClause(p.rest[0]) {
		if name := p.next().text; name != "FILLER" {
			item.Name = name
		}
	}
	for len(p.rest) > 0 {
		if err := p.clause(item, parent); err != nil {
			return err
		}
	}
	if p.named[parent] == nil {
		p.named[parent] = map[string]*Item{}
	}
	parent.Children, p.open, p.named[parent][item.Name] = append(parent.Children, item), append(p.open, item), item
	return nil
}

func (p *parser) clause(item, parent *Item) error {
	word := p.next()
	switch usage, isUsage := usageOf(word); {
	case isUsage:
		item.Usage = usage
	case word.is(idleWords...):
	case word.is("PIC", "PICTURE"):
		return item.readPicture(p.next("IS").text)
	case word.is("REDEFINES"):
		name := p.next().text
		shared := p.named[parent][name]
		if shared == nil {
			return fmt.Errorf("it redefines %.40s, which is not an earlier item of its group", name)
		}
		item.Redefines = cmp.Or(shared.Redefines, shared)
	case word.is("OCCURS"):
		return p.occurs(item)
	case word.is("DEPENDING"):
		item.DependsOn = p.next("ON").text
		p.operands() // the groups that qualify it
	case word.is("ASCENDING", "DESCENDING", "INDEXED"):
		p.operands()
	case word.is("VALUE", "VALUES"):
		item.Value = strings.Join(p.literals(), "")
	case word.is("LEADING"):
		item.signLeads = true
	case word.is("SEPARATE"):
		item.signApart = true
	case word.is("SYNC", "SYNCHRONIZED"):
		item.synchronize = true
	default:
		return fmt.Errorf("%.40q is not a clause that Dossier knows; look for a missing period before it", word.text)
	}
	return nil
}

func (p *parser) occurs(item *Item) error {
	most := p.next()
	if p.peek("TO") {
		most = p.next("TO")
	}
	item.Occurs, _ = strconv.Atoi(most.text)
	if item.Occurs < 1 || item.Occurs > MaxRecordBytes {
		return fmt.Errorf("OCCURS needs a number from 1 to %d", MaxRecordBytes)
	}
	return nil
}

// literals gives the values of a VALUE clause. Of a range it gives only the ends, and it leaves out words such as SPACES.
func (p *parser) literals() (values []string) {
	for _, t := range p.operands() {
		if t.isLiteral || strings.Trim(t.text, "0123456789") == "" {
			values = append(values, strings.TrimSpace(t.text))
		}
	}
	return values
}

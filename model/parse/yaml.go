package parse

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"dossier/model"
	"dossier/model/check"
)

// YAML aliases can repeat a subtree without end, so a file may expand only so far.
const (
	maxNodes = 1_000_000
	maxDepth = 256
)

// reader walks one YAML file, noting problems and carrying on. Scalars are
// taken as written, so a column may be called `no` or `007`.
type reader struct {
	file     string
	problems *check.Problems
}

func (r *reader) position(n *yaml.Node) model.Location {
	return model.Location{File: r.file, Line: n.Line}
}

func (r *reader) fail(n *yaml.Node, format string, args ...any) {
	r.problems.Add(r.position(n), format, args...)
}

// expand replaces aliases by what they stand for. It reports false when the budget runs out.
func expand(n *yaml.Node, depth int, budget *int) bool {
	*budget--
	if *budget < 0 || depth > maxDepth {
		return false
	}
	for i, child := range n.Content {
		if child.Kind == yaml.AliasNode {
			n.Content[i] = child.Alias
		}
		if !expand(n.Content[i], depth+1, budget) {
			return false
		}
	}
	return true
}

func isNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }

type entry struct{ key, value *yaml.Node }

// entries lists a mapping in the order written, with `<<` merges applied.
func (r *reader) entries(n *yaml.Node, what string) []entry {
	if n.Kind != yaml.MappingNode {
		if !isNull(n) {
			r.fail(n, "%s must be a mapping, as in `name: value`", what)
		}
		return nil
	}
	var list []entry
	index, own := map[string]int{}, map[string]*yaml.Node{}
	put := func(e entry, override bool) {
		if i, found := index[e.key.Value]; !found {
			index[e.key.Value] = len(list)
			list = append(list, e)
		} else if override {
			list[i] = e
		}
	}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], pair[1]
		switch first := own[key.Value]; {
		case key.ShortTag() == "!!merge":
			for _, source := range items(value) {
				for _, e := range r.entries(source, what) {
					put(e, false)
				}
			}
		case first != nil:
			r.fail(key, "%q appears twice in %s; the first is on line %d", key.Value, what, first.Line)
		default:
			own[key.Value] = key
			put(entry{key, value}, true)
		}
	}
	return list
}

// settings maps each key that a mapping may have to what reads its value.
type settings map[string]func(*yaml.Node)

func (r *reader) read(n *yaml.Node, what string, known settings) {
	for _, e := range r.entries(n, what) {
		if read := known[e.key.Value]; read != nil {
			read(e.value)
		} else {
			r.fail(e.key, "unknown key %q in %s; %s", e.key.Value, what, model.Suggest(e.key.Value, slices.Sorted(maps.Keys(known))))
		}
	}
}

// items lets one value stand for a list of one.
func items(n *yaml.Node) []*yaml.Node {
	if n.Kind == yaml.SequenceNode {
		return n.Content
	}
	return []*yaml.Node{n}
}

func (r *reader) scalar(n *yaml.Node) string {
	if n.Kind != yaml.ScalarNode {
		r.fail(n, "expected a single value here, not a list or a mapping")
	}
	return n.Value
}

func (r *reader) text(into *string) func(*yaml.Node) {
	return func(n *yaml.Node) {
		if !isNull(n) {
			*into = r.scalar(n)
		}
	}
}

func (r *reader) list(into *[]string) func(*yaml.Node) {
	return func(n *yaml.Node) {
		if isNull(n) && n.Value == "" {
			return
		}
		*into = []string{}
		for _, item := range items(n) {
			*into = append(*into, r.scalar(item))
		}
	}
}

func (r *reader) flag(into *bool) func(*yaml.Node) {
	return func(n *yaml.Node) {
		if err := n.Decode(into); err != nil {
			r.fail(n, "%q must be true or false", n.Value)
		}
	}
}

func (r *reader) optionalFlag(into **bool) func(*yaml.Node) {
	return func(n *yaml.Node) { *into = new(bool); r.flag(*into)(n) }
}

func (r *reader) period(into *time.Duration) func(*yaml.Node) {
	return func(n *yaml.Node) {
		var err error
		if *into, err = model.ParsePeriod(r.scalar(n)); err != nil {
			r.fail(n, "%v", err)
		}
	}
}

func (r *reader) number(into *int, least, most int) func(*yaml.Node) {
	return func(n *yaml.Node) {
		var err error
		*into, err = strconv.Atoi(r.scalar(n))
		if err != nil || *into < least || *into > most {
			r.fail(n, "%q must be a whole number from %d to %d", n.Value, least, most)
		}
	}
}

// rejoinDecimals spots `{amount: decimal(12,2)}`, which YAML reads as the value
// `decimal(12` and a key `2)`. It reports each and mends it, so that the one
// mistake gives one message.
func (r *reader) rejoinDecimals(n *yaml.Node) {
	for i := 1; n.Kind == yaml.MappingNode && i+2 < len(n.Content); i += 2 {
		value, next := n.Content[i], n.Content[i+1]
		if strings.HasPrefix(model.Fold(value.Value), "decimal(") && !strings.Contains(value.Value, ")") && strings.HasSuffix(next.Value, ")") {
			value.Value += "," + next.Value
			n.Content = slices.Delete(n.Content, i+1, i+3)
			r.fail(value, "YAML cuts %s at the comma inside braces; put it in quotes: %q", value.Value, value.Value)
		}
	}
	for _, child := range n.Content {
		r.rejoinDecimals(child)
	}
}

func (r *reader) choice(into *string, choices ...string) func(*yaml.Node) {
	return func(n *yaml.Node) {
		*into = model.Fold(r.scalar(n))
		if !slices.Contains(choices, *into) {
			r.fail(n, "%q is not known here; choose from %s", n.Value, strings.Join(choices, ", "))
		}
	}
}

// oneOf reads a mapping that must have exactly one of the alternatives, beside any of the known settings.
func (r *reader) oneOf(e entry, what, choices string, known, alternatives settings, read func(settings)) {
	given := 0
	for name, alternative := range alternatives {
		known[name] = func(n *yaml.Node) { given++; alternative(n) }
	}
	read(known)
	if given != 1 {
		r.fail(e.key, "%s needs one of %s", what, choices)
	}
}

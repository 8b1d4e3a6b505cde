package pg

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
	tree "github.com/pganalyze/pg_query_go/v6"

	"dossier/model"
	"dossier/query/sql/postgres/datum"
	"dossier/query/sql/postgres/setting"
)

// In the startup message's options, a backslash keeps a space from ending a word.
var (
	optionWord    = regexp.MustCompile(`(?s)(?:[^\s\\]|\\.)+`)
	escapedInWord = regexp.MustCompile(`(?s)\\(.)`)
)

// startupSettings takes those that a client sends on connecting, by themselves or as options like -c search_path=history.
func startupSettings(parameters map[string]string) (v setting.Values, err error) {
	var pairs [][2]string
	words := optionWord.FindAllString(parameters["options"], -1)
	for i := 0; i < len(words); i++ {
		if words[i] == "-c" && i+1 < len(words) {
			i++
			words[i] = "-c" + words[i]
		}
		name, value, isPair := strings.Cut(escapedInWord.ReplaceAllString(words[i], "$1"), "=")
		if !isPair || (!strings.HasPrefix(name, "-c") && !strings.HasPrefix(name, "--")) {
			return v, datum.Errorf(datum.SyntaxError, "an option is not a setting; write each like -c search_path=history")
		}
		pairs = append(pairs, [2]string{strings.ReplaceAll(name[2:], "-", "_"), value})
	}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		if !slices.Contains([]string{"user", "database", "options"}, name) && !strings.HasPrefix(name, "_pq_.") {
			pairs = append(pairs, [2]string{name, parameters[name]})
		}
	}
	// The second round reads dossier.as_of in the zone that the first has set.
	v = setting.Defaults()
	for _, pair := range slices.Concat(pairs, pairs) {
		if v, err = v.With(pair[0], pair[1]); err != nil {
			return v, err
		}
	}
	return v, nil
}

// reportSettings tells the client of those that it follows, where they have changed.
func (c *session) reportSettings() {
	for s := range c.settings.Reported() {
		if told, wasTold := c.reported[s.Name]; !wasTold || told != s.Value {
			c.reported[s.Name] = s.Value
			c.wire.Send(&pgproto3.ParameterStatus{Name: s.Name, Value: s.Value})
		}
	}
}

func showQuery(name string) (*tree.Node, error) {
	if name == "all" {
		return madeUp("SELECT name, setting, short_desc AS description FROM pg_catalog.pg_settings ORDER BY lower(name)")
	}
	spelled := name
	if s, err := setting.Defaults().Get(name); err == nil {
		spelled = s.Name
	}
	return madeUp("SELECT current_setting(%s) AS %s", model.QuoteText(name), model.QuoteName(spelled))
}

// change sets one, for the session or only for the transaction.
func (c *session) change(name, value string, isLocal bool) error {
	t := c.current()
	changed, err := c.settings.With(name, value)
	switch isIsolation := strings.EqualFold(name, setting.Isolation); {
	case err != nil:
		return err
	case t.hasQueried && changed.ReadsOneCommit() != c.settings.ReadsOneCommit():
		return datum.Errorf("25001", "the isolation level cannot change after a transaction's first query; set it at BEGIN")
	case !isLocal && !isIsolation:
		if t.after, err = t.after.Taking(name, changed); err != nil {
			return err
		}
	}
	c.settings = changed
	return nil
}

// resetSettings keeps the transaction's isolation level.
func (c *session) resetSettings() {
	c.current().after = c.initial
	c.settings, _ = c.initial.Taking(setting.Isolation, c.settings)
}

func (c *session) set(s *tree.VariableSetStmt) (tag string, err error) {
	switch s.Kind {
	case tree.VariableSetKind_VAR_RESET_ALL:
		c.resetSettings()
		return "RESET", nil
	case tree.VariableSetKind_VAR_RESET, tree.VariableSetKind_VAR_SET_DEFAULT:
		tag = map[bool]string{true: "RESET", false: "SET"}[s.Kind == tree.VariableSetKind_VAR_RESET]
		initial, _ := c.initial.Get(s.Name) // change refuses a name that is not known
		return tag, c.change(s.Name, initial.Value, s.IsLocal)
	case tree.VariableSetKind_VAR_SET_VALUE:
		var values []string
		for _, n := range s.Args {
			if n.GetAConst() == nil {
				return "", datum.Unsupported("an interval as a setting", "name a zone, such as Europe/London")
			}
			values = append(values, constantText(n))
			if strings.EqualFold(s.Name, "search_path") {
				values[len(values)-1] = datum.QuoteName(constantText(n))
			}
		}
		return "SET", c.change(s.Name, strings.Join(values, ", "), s.IsLocal)
	case tree.VariableSetKind_VAR_SET_MULTI:
		if prefix, isKnown := map[string]string{"TRANSACTION": "", "SESSION CHARACTERISTICS": "default_"}[s.Name]; isKnown {
			return "SET", c.setModes(s.Args, prefix)
		}
	}
	return "", datum.Unsupported("SET TRANSACTION SNAPSHOT and SET FROM CURRENT", "to read one moment on several connections, set dossier.as_of")
}

func constantText(n *tree.Node) string {
	literal := n.GetAConst()
	if literal.GetIval() != nil {
		return strconv.Itoa(int(literal.GetIval().Ival))
	}
	return literal.GetSval().GetSval() + literal.GetFval().GetFval()
}

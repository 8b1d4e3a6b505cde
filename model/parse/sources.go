package parse

import (
	"cmp"
	"regexp"

	"go.yaml.in/yaml/v3"

	"dossier/model"
	"dossier/model/check"
)

const usualConnections = 2

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// People copy the address of a spreadsheet, not its ID.
	spreadsheetLink = regexp.MustCompile(`^https://.*/d/([^/?#]+).*$`)
)

func (r *reader) source(e entry) *model.Source {
	u := &model.Source{Name: r.scalar(e.key), Connections: usualConnections, DeclaredAt: r.DeclaredAt(e.key)}
	what := "source " + u.Name
	kinds := settings{}
	for kind, read := range map[model.SourceKind]func(*yaml.Node){
		model.Postgres: func(n *yaml.Node) { r.read(n, what, r.secret(settings{}, "url", &u.Secret)) },
		model.MongoDB: func(n *yaml.Node) {
			r.read(n, what, r.secret(settings{"database": r.text(&u.Database)}, "url", &u.Secret))
		},
		model.Kafka: func(n *yaml.Node) {
			r.brokers(n, what, &u.Kafka, settings{"signal_topic": r.text(&u.SignalTopic), "topic_prefix": r.text(&u.TopicPrefix)})
		},
		model.Sheets: func(n *yaml.Node) { r.google(n, what, &u.Google, settings{"spreadsheet": r.text(&u.Spreadsheet)}) },
		model.Webhook: func(n *yaml.Node) {
			r.read(n, what, r.secret(settings{"signature": r.choice(&u.Signature, model.StandardSignature, model.StripeSignature, model.PlainSignature), "header": r.text(&u.Header)}, "secret", &u.Secret))
			u.Signature = cmp.Or(u.Signature, model.StandardSignature)
		},
	} {
		kinds[string(kind)] = func(n *yaml.Node) { u.Kind = kind; read(n) }
	}
	r.oneOf(e, what, "postgres, kafka, mongodb, sheets and webhook, as in `postgres: {url_env: PAS_URL}`",
		settings{"description": r.text(&u.Description), "connections": r.number(&u.Connections, 1, 100), "every": r.interval(&u.Every)},
		kinds, func(known settings) { r.read(e.value, what, known) })
	u.Spreadsheet = spreadsheetLink.ReplaceAllString(u.Spreadsheet, "$1")
	return u
}

func (r *reader) sourceTable(n *yaml.Node, what string) *model.SourceTable {
	t := &model.SourceTable{Given: map[string]string{}, DeclaredAt: r.DeclaredAt(n)}
	if n.Kind == yaml.ScalarNode {
		t.SourceName = n.Value
		return t
	}
	known := settings{
		"source": r.text(&t.SourceName), "cursor": r.text(&t.Cursor), "overlap": r.period(&t.Overlap), "compare_keys_every": r.period(&t.CompareEvery),
		"decimals": r.choice(&t.Decimals, "string", "bytes"), "placeholder": r.text(&t.Placeholder), "expect_every": r.period(&t.ExpectEvery),
	}
	for _, name := range check.ObjectSettings {
		known[name] = r.text(new(string))
	}
	r.schedule(n, "`from` of "+what, &t.Schedule, known)
	for _, e := range (&reader{problems: new(check.Problems)}).entries(n, what) {
		t.Given[e.key.Value] = e.value.Value
	}
	return t
}
